package checkpoint

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Commit records that a Job's sealed outputs are those of its batch. It fails with ReasonCheckpointTaken if the batch is
// no longer this Job's to commit, and the Job must then publish nothing. failed has, by source, the addresses of the files
// whose tasks failed for good.
func (c *Checkpoint) Commit(ctx context.Context, jobUID string, batch *wire.Batch, failed map[string][]string) error {
	return c.update(ctx, func() error {
		switch {
		case c.LastJob == jobUID:
			return nil
		case c.Owner.UID != batch.GetStreamUid() || c.Unfinished == nil || c.UnfinishedRecord != batch.GetRecord():
			return wire.Fatalf(wire.ReasonCheckpointTaken, "the checkpoint %s has moved on without this Job, which publishes nothing", c.path)
		}
		made := &commitment{Job: jobUID, Gaps: c.gaps(failed)}
		for _, sealed := range batch.GetOutputs() {
			write := sealed.GetWrite()
			made.Outputs = append(made.Outputs, output{
				Path: write.GetPath(), Overwrite: write.GetOverwrite(), AppendStamp: write.GetAppendStamp(), Staging: write.GetStaging(), Inputs: sealed.GetInputs(),
				PartitionBy: write.GetPartitionBy(),
			})
			if sealed.GetState() != "" {
				sizes, err := c.outside.Sealed(ctx, sealed)
				if err != nil {
					return err
				}
				put(&made.States, sealed.GetState(), Kept{Folder: strings.TrimPrefix(write.GetPath(), c.path+"/"), Sizes: sizes})
			}
		}
		return c.append(ctx, &record{Commit: made})
	})
}

// gaps picks the batch's files that failed as a whole. One that failed in part has rows in the output, and must not be read again.
func (c *Checkpoint) gaps(failed map[string][]string) (gaps map[string][]address) {
	for source, names := range failed {
		slices.Sort(names)
		for _, f := range c.Unfinished.Files[source] {
			if _, found := slices.BinarySearch(names, wire.Printable(f.Address.location().String())); found {
				put(&gaps, source, append(gaps[source], f.Address))
			}
		}
	}
	return gaps
}

// confirm makes sure that the last commit is published, and removes the states that came before it.
func (c *Checkpoint) confirm(ctx context.Context, publishedJob string) error {
	if c.Unconfirmed.Job != publishedJob {
		for _, o := range c.Unconfirmed.Outputs {
			write := &wire.Write{Path: o.Path, Overwrite: o.Overwrite, AppendStamp: o.AppendStamp, Staging: o.Staging, PartitionBy: o.PartitionBy}
			if err := c.outside.Publish(ctx, &wire.Sealed{Write: write, Inputs: o.Inputs}); err != nil {
				return err
			}
		}
	}
	return c.outside.RemoveStates(ctx, c.Committed-1)
}
