//go:build !e2e

package harness

import (
	"context"

	"github.com/millrace-dev/millrace/internal/cli/local"
)

func connect() (*Cluster, error) { return startLocal(context.Background(), local.Options{}) }
