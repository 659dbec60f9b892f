//go:build !linux

package s3test

import "syscall"

// dieWithParent does nothing, since only Linux can tie a process to its parent.
func dieWithParent() *syscall.SysProcAttr { return nil }
