package process

// Readers are not known on macOS, which does not show what a process waits for.
type Readers [][]int

// ReadersBehind finds none.
func (p *Process) ReadersBehind(PipeID) Readers { return nil }

// SingleThreadedReaders finds none.
func (p *Process) SingleThreadedReaders(PipeID) Readers { return nil }

// Waiting is always false.
func (Readers) Waiting() bool { return false }
