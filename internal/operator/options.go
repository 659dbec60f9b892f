package operator

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Options configure one replica. Start from DefaultOptions; BindFlags describes each field.
type Options struct {
	Namespace string
	PodName   string
	// Installation marks staging areas as this operator's. It has no flag, and is the UID of Namespace if it is empty.
	Installation string

	LeaderElection bool
	LeaseDuration  time.Duration

	ListenAddress    string
	AdvertiseAddress string
	APIAddress       string
	HealthAddress    string
	MetricsAddress   string
	PprofAddress     string

	RunnerImage      string
	RunnerPullPolicy corev1.PullPolicy

	HeartbeatTimeout    time.Duration
	GrantLifetime       time.Duration
	CertificateLifetime time.Duration
	ImagePullGrace      time.Duration
	CleanupTimeout      time.Duration

	Log logr.Logger
}

// DefaultOptions lacks only AdvertiseAddress and RunnerImage, which depend on the installation.
func DefaultOptions() Options {
	return Options{
		Namespace:           "millrace-system",
		LeaderElection:      true,
		LeaseDuration:       15 * time.Second,
		ListenAddress:       ":7443",
		APIAddress:          ":8443",
		HealthAddress:       ":8081",
		MetricsAddress:      ":8080",
		RunnerPullPolicy:    corev1.PullIfNotPresent,
		HeartbeatTimeout:    120 * time.Second,
		GrantLifetime:       time.Hour,
		CertificateLifetime: 24 * time.Hour,
		ImagePullGrace:      5 * time.Minute,
		CleanupTimeout:      5 * time.Minute,
	}
}

// BindFlags adds a flag for each option, with its present value as the default.
func (o *Options) BindFlags(flags *flag.FlagSet) {
	text := func(value *string, name, usage string) { flags.StringVar(value, name, *value, usage) }
	duration := func(value *time.Duration, name, usage string) { flags.DurationVar(value, name, *value, usage) }

	text(&o.Namespace, "namespace", "The namespace of the operator and its stores.")
	text(&o.PodName, "pod-name", "This replica's pod, which is labelled while it leads. Empty outside a cluster.")
	flags.BoolVar(&o.LeaderElection, "leader-elect", o.LeaderElection, "Wait for the lease before acting. Turn it off only for a lone replica.")
	duration(&o.LeaseDuration, "lease-duration", "How long a standby waits for a silent leader.")
	text(&o.ListenAddress, "listen", "Where the leader listens for runners and stores.")
	text(&o.AdvertiseAddress, "advertise-address", "The host:port that task pods dial.")
	text(&o.APIAddress, "api-listen", "Where the leader listens for the CLI.")
	text(&o.HealthAddress, "health-listen", "Where /healthz and /readyz are served. Empty turns them off.")
	text(&o.MetricsAddress, "metrics-listen", "Where /metrics is served. Empty turns it off.")
	text(&o.PprofAddress, "pprof-listen", "Where /debug/pprof/ is served. Empty turns it off.")
	text(&o.RunnerImage, "runner-image", "The image that task pods copy the runner from.")
	text((*string)(&o.RunnerPullPolicy), "runner-pull-policy", "That image's pull policy: Always, IfNotPresent or Never.")
	duration(&o.HeartbeatTimeout, "heartbeat-timeout", "The silence after which a task pod or store is lost. A Job can set its own for its pods.")
	duration(&o.GrantLifetime, "grant-lifetime", "How long a task pod's access to its Job's blocks lasts unless renewed.")
	duration(&o.CertificateLifetime, "certificate-lifetime", "How long the operator's and the stores' certificates last unless renewed.")
	duration(&o.ImagePullGrace, "image-pull-grace", "How long an image may fail to pull before its Job fails.")
	duration(&o.CleanupTimeout, "cleanup-timeout", "How long a deleted Job waits for its staged files to be removed.")
}

// minLifetime is the shortest timeout or lifetime that one late heartbeat cannot exceed.
const minLifetime = 3 * wire.HeartbeatInterval

func (o *Options) validate() error {
	var errs []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	address := func(name, value string) {
		_, _, err := net.SplitHostPort(value)
		require(err == nil, "--%s must be host:port, not %q", name, value)
	}
	atLeast := func(name string, value, least time.Duration) {
		require(value >= least, "--%s must be at least %s, not %s", name, least, value)
	}

	require(o.Namespace != "", "--namespace is required")
	require(o.RunnerImage != "", "--runner-image is required")
	require(slices.Contains([]corev1.PullPolicy{corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}, o.RunnerPullPolicy),
		"--runner-pull-policy must be Always, IfNotPresent or Never, not %q", o.RunnerPullPolicy)
	address("listen", o.ListenAddress)
	address("api-listen", o.APIAddress)
	address("advertise-address", o.AdvertiseAddress)
	require(o.LeaseDuration >= time.Second && o.LeaseDuration%time.Second == 0,
		"--lease-duration must be a positive number of whole seconds, not %s", o.LeaseDuration)
	atLeast("heartbeat-timeout", o.HeartbeatTimeout, minLifetime)
	atLeast("grant-lifetime", o.GrantLifetime, minLifetime)
	atLeast("certificate-lifetime", o.CertificateLifetime, minLifetime)
	atLeast("image-pull-grace", o.ImagePullGrace, time.Second)
	atLeast("cleanup-timeout", o.CleanupTimeout, time.Second)
	return errors.Join(errs...)
}
