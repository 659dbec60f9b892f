// Command runner is the first process of a task pod.
package main

import (
	"os"

	"github.com/millrace-dev/millrace/internal/runner"
)

func main() { os.Exit(runner.Main(os.Args[1:])) }
