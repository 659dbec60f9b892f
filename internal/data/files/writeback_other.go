//go:build !linux

package files

import "os"

func startWriteback(*os.File, int64, int64) {}
