package process

import "syscall"

func openPipe(fds []int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := syscall.Pipe(fds); err != nil {
		return err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return nil
}

// Widen leaves the pipe as it is: macOS enlarges pipes by itself.
func (p *Pipe) Widen() {}

func (p *Pipe) resize(int) {}
