// Command demostream is `make demo-stream`. It runs a Stream on a local cluster, and drops files of made-up sales into
// a temporary folder for it, until Ctrl-C.
//
//	demostream MILLRACE FILE
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const dropInterval = 700 * time.Millisecond

var grains = []string{"wheat", "wheat", "wheat", "rye", "rye", "barley", "oats"}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: demostream MILLRACE FILE")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(program, file string) (err error) {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A closed pipe must not keep the folder from being removed.
	dir, err := os.MkdirTemp("", "millrace-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	log.Printf("Sales arrive as files in %s/sales. Each batch adds the new ones to the totals. Ctrl-C stops, and removes it all.", dir)

	ctx, cancel := context.WithCancel(interrupted)
	var producer sync.WaitGroup
	var unwritten error
	producer.Go(func() {
		defer cancel()
		unwritten = produce(ctx, filepath.Join(dir, "sales"))
	})
	millrace := exec.CommandContext(ctx, program, "run", "--local", "--claim", "demo="+dir, file)
	millrace.Stdout, millrace.Stderr = os.Stdout, os.Stderr
	millrace.Cancel = func() error { return millrace.Process.Signal(os.Interrupt) } // It has a cluster to stop.
	err = millrace.Run()
	cancel()
	producer.Wait()
	if interrupted.Err() != nil {
		return nil
	}
	return errors.Join(unwritten, err)
}

func produce(ctx context.Context, dir string) error {
	err := os.Mkdir(dir, 0o755)
	for number := 0; err == nil; number++ {
		err = drop(dir, fmt.Sprintf("%06d.tsv", number))
		select {
		case <-ctx.Done():
			return err
		case <-time.After(dropInterval):
		}
	}
	return err
}

// drop writes under a hidden name first, so that no batch reads half a file.
func drop(dir, name string) error {
	var sales strings.Builder
	for range 5 + rand.IntN(10) {
		fmt.Fprintf(&sales, "%s\t%d\n", grains[rand.IntN(len(grains))], 1+rand.IntN(9))
	}
	hidden := filepath.Join(dir, "."+name)
	if err := os.WriteFile(hidden, []byte(sales.String()), 0o644); err != nil {
		return err
	}
	return os.Rename(hidden, filepath.Join(dir, name))
}
