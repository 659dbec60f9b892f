package process

// Memory is not known on macOS, where no pod has a limit.
func (p *Process) Memory() int64 { return 0 }

// OpenForWriting is not known on macOS, which has no leases.
func OpenForWriting(string) bool { return false }
