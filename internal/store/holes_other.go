//go:build !linux

package store

import "os"

func deallocate(*os.File, hole) {}
