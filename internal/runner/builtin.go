package runner

import (
	"context"
	"fmt"

	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// perform does what the work's kind says, and puts what that yields in result.
func (a *attempt) perform(ctx context.Context, result *wire.Result) (err error) {
	switch kind := a.work.GetKind(); kind {
	case wire.Kind_KIND_RUN:
		if a.task.GetReportConfiguration() {
			result.Configuration = a.readConfiguration().Hash
		}
		result.Block, err = a.run(ctx)
	case wire.Kind_KIND_REUSE:
		result.Reused, err = a.reuse(ctx)
	case wire.Kind_KIND_PROBE:
		err = a.probe(ctx, result)
	case wire.Kind_KIND_SURVEY:
		result.Block, err = a.survey(ctx)
	case wire.Kind_KIND_COLLECT:
		result.Collected, err = a.collect(ctx)
	case wire.Kind_KIND_CHECK:
		err = a.atDestination(ctx, func(d *commit.Destination, ctx context.Context) (err error) {
			result.Rivals, err = d.Check(ctx)
			return err
		})
	case wire.Kind_KIND_SEAL:
		err = a.atDestination(ctx, func(d *commit.Destination, ctx context.Context) error { return a.seal(ctx, d) })
	case wire.Kind_KIND_LOOK:
		result.Found, err = a.look(ctx)
	case wire.Kind_KIND_RECORD:
		if err = a.record(ctx); wire.FailureOf(err).GetReason() == wire.ReasonCheckpointTaken {
			result.Superseded, err = err.Error(), nil // A commit that fails is tried again.
		}
	case wire.Kind_KIND_PUBLISH:
		err = a.atDestination(ctx, (*commit.Destination).Publish)
	case wire.Kind_KIND_CLEAN:
		err = a.atDestination(ctx, (*commit.Destination).Clean)
	default:
		err = fmt.Errorf("the runner does not know tasks of kind %s", kind)
	}
	return err
}

func (a *attempt) atDestination(ctx context.Context, do func(*commit.Destination, context.Context) error) error {
	destination, err := commit.Open(a.storage, a.work)
	if err != nil {
		return err
	}
	return do(destination, ctx)
}

func (a *attempt) survey(ctx context.Context) (*wire.Block, error) {
	divide := a.divideFiles
	switch {
	case a.work.GetKafka() != nil:
		divide = a.divideTopic
	case a.work.GetRead() == nil:
		return a.blocks.SurveyShuffle(ctx)
	case a.work.GetRead().GetOnlyNew() || a.work.GetPrevious() != "":
		divide = a.divideRecorded
	}
	entries, err := divide(ctx)
	if err != nil {
		return nil, err
	}
	return a.blocks.PutSurvey(ctx, entries)
}

func (a *attempt) divideFiles(ctx context.Context) ([][]byte, error) {
	earlier, err := a.blocks.Entries(ctx, a.work.GetEarlierSurvey())
	if err != nil {
		return nil, err
	}
	entries, fingerprint, err := formats.Survey(ctx, a.storage, a.work.GetRead(), int(a.work.GetParallelism()), earlier)
	if err != nil {
		return nil, err
	}
	if probed := a.work.GetProbed().GetFingerprint(); probed != 0 && probed != fingerprint {
		return nil, wire.ErrFilesChanged
	}
	return entries, nil
}
