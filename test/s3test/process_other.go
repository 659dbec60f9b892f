//go:build !linux

package s3test

import "syscall"

// dieWithParent has no means outside Linux.
func dieWithParent() *syscall.SysProcAttr { return nil }
