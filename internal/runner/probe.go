package runner

import (
	"context"
	"os"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/configuration"
)

// probe computes the hashes that the stage's cache key is made of. If the key has already been made, it
// checks instead that the input still matches.
func (a *attempt) probe(ctx context.Context, result *wire.Result) error {
	if a.work.GetProbed() != nil {
		return a.recheckInput(ctx)
	}
	result.Configuration = a.readConfiguration().Hash
	if a.work.GetRead() == nil {
		return nil
	}
	listing, err := a.storage.Probe(ctx, a.work.GetRead())
	if err != nil {
		return err
	}
	result.Fingerprint, result.Touched = listing.Fingerprint, listing.Touched
	result.Content, err = listing.Content(ctx)
	return err
}

// recheckInput catches a file whose content was replaced, with its size and time kept, while the stage ran.
// The stage's own tasks detect every other change, so files added or removed since then are ignored.
func (a *attempt) recheckInput(ctx context.Context) error {
	probed := a.work.GetProbed()
	listing, err := a.storage.Probe(ctx, a.work.GetRead())
	if err == nil && listing.Fingerprint == probed.GetFingerprint() && listing.Touched != probed.GetTouched() {
		var content uint64
		if content, err = listing.Content(ctx); err == nil && content != probed.GetContent() {
			return wire.ErrFilesChanged
		}
	}
	if wire.IsFatal(err) {
		return nil
	}
	return err
}

// checkPod fails if the pod's image or configuration differs from what the stage's cache key was made of.
// recheck fails if the configuration has changed since then. Call it before committing output.
func (a *attempt) checkPod() (recheck func() error, err error) {
	probed := a.work.GetProbed()
	if probed == nil {
		return func() error { return nil }, nil
	}
	a.configuration = a.readConfiguration()
	return func() error {
		if a.readConfiguration() != a.configuration {
			return wire.ErrConfigurationChanged
		}
		return nil
	}, probed.CheckPod(a.task.GetImage(), a.configuration.Hash)
}

func (a *attempt) readConfiguration() configuration.State {
	return configuration.Read(a.work.GetConfiguration(), os.Environ())
}
