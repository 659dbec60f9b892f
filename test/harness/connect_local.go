//go:build !e2e

package harness

import (
	"context"

	"github.com/millrace-dev/millrace/internal/local"
)

func connect() (*Cluster, error) { return startLocal(context.Background(), local.Options{}) }
