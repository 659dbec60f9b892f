package runner

import (
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-dev/millrace/internal/data/blockio"
	"github.com/millrace-dev/millrace/internal/data/buckets"
	"github.com/millrace-dev/millrace/internal/data/kafka"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/configuration"
	"github.com/millrace-dev/millrace/internal/runner/pipeline"
	"github.com/millrace-dev/millrace/internal/runner/process"
	"github.com/millrace-dev/millrace/internal/runner/tasklog"
)

// services holds what all the attempts of a pod share.
type services struct {
	settings   settings
	host       *pipeline.Host
	resolver   *pipeline.Resolver
	storage    *storage.Storage
	kafka      *kafka.Clients
	checkpoint openCheckpoint
	watched    *configuration.Watch
	stores     *storeapi.Client
	logger     *tasklog.Logger
	broadcasts *broadcasts
	entries    blockio.EntryCache
	tempDirs   *tempDirs
	fileDirs   *fileDirs
	residents  *residents

	grant      atomic.Pointer[string]
	peers      atomic.Pointer[wire.Peers]
	lastFiles  atomic.Pointer[wire.Files]
	workspaces atomic.Int64
}

func newServices(settings settings, console io.Writer) (*services, error) {
	roots, err := auth.ParseCA(settings.link.CA)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", wire.EnvCA, err)
	}
	supervisor, err := process.NewSupervisor()
	if err != nil {
		return nil, err
	}
	host, err := pipeline.NewHost(supervisor, process.OpenOOMCounter("/"))
	if err != nil {
		return nil, err
	}
	s := &services{
		settings:   settings,
		host:       host,
		resolver:   pipeline.NewResolver(host, settings.environ, settings.scratch),
		storage:    buckets.Connect(storage.New(settings.claims)),
		kafka:      kafka.NewClients(settings.kafkaSecrets),
		checkpoint: openCheckpoint{lock: semaphore.NewWeighted(1)},
		watched:    configuration.NewWatch(settings.watched),
		broadcasts: newBroadcasts(settings.scratch),
		tempDirs:   &tempDirs{scratch: settings.scratch},
		fileDirs:   &fileDirs{scratch: settings.scratch},
		residents:  &residents{slots: int(settings.slots), wanted: map[string]residentKey{}},
	}
	s.grant.Store(new(""))
	s.stores = storeapi.NewClient(storeapi.Config{
		Roots: roots, Node: settings.node, Grant: func() string { return *s.grant.Load() },
		Lost: func(storeID string) bool { return slices.Contains(s.peers.Load().GetLostStores(), storeID) },
	})
	s.logger = tasklog.New(console, s.stores)
	return s, nil
}
