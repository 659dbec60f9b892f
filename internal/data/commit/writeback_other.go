//go:build !linux

package commit

import "os"

func startWriteback(*os.File, int64, int64) {}

func dropFromCache(*os.File, int64) {}
