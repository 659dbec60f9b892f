package tracker

import (
	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Of names the dataset that holds an output.
func Of(output v1alpha1.Output) Dataset { return Dataset{output.Scope, output.Inputs.Uint64()} }

// FromWire converts the dataset in a report from a runner or store.
func FromWire(dataset *wire.Dataset) Dataset { return Dataset{dataset.GetScope(), dataset.GetInputs()} }

// Wire undoes FromWire.
func (d Dataset) Wire() *wire.Dataset { return &wire.Dataset{Scope: d.Scope, Inputs: d.Inputs} }

// Has reports whether every block of an output is registered, and the blocks add up to the output's digest.
func (t *Tracker) Has(output v1alpha1.Output) bool {
	held := t.Summary(Of(output))
	return held.Blocks == int(output.Tasks) && v1alpha1.NewHash(held.Digest) == output.Digest
}
