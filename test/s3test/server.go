// Package s3test runs a real S3 server, SeaweedFS, on loopback for tests. [Launch] starts a server for a whole
// test binary, and [Start] for one test. Starting takes 15 s, so tests should share a server and use buckets of their own.
//
// The program comes from $MILLRACE_WEED, the PATH, or bin/seaweedfs in the repository.
// Tests that use this package carry the build tag s3.
package s3test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/millrace-dev/millrace/internal/cli/local/loopback"
)

const (
	accessKey    = "millrace"
	secretKey    = "millrace-test-secret"
	region       = "us-east-1"
	startTimeout = 90 * time.Second
)

// Server is a running SeaweedFS.
type Server struct {
	// URL is the S3 endpoint.
	URL string

	place   Place
	api     *s3.Client
	process *os.Process
	exited  chan struct{}
	dir     string
	// sockets are the socket files that SeaweedFS opens outside its folder.
	sockets []string
	buckets atomic.Int32
}

// Place is where a server listens. The zero value is this process's loopback.
type Place struct {
	// Host is an address of this machine, and Netns the path of the network namespace that has it, if that is another.
	Host, Netns string
}

// Command returns the command line that runs a program where it can reach Host.
func (p Place) Command(program ...string) []string {
	if p.Netns == "" {
		return program
	}
	return append([]string{"nsenter", "--net=" + p.Netns}, program...)
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	return StartAt(t, Place{})
}

// StartAt is Start for a server that the pods of a real cluster must reach.
func StartAt(t testing.TB, place Place) *Server {
	t.Helper()
	s, err := launch(place)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return s
}

// Launch runs a server until Stop, for several tests to share. It returns once objects can be written.
func Launch() (*Server, error) { return launch(Place{}) }

func launch(place Place) (*Server, error) {
	weed, err := findProgram()
	if err != nil {
		return nil, err
	}
	s := &Server{place: place, exited: make(chan struct{})}
	if s.dir, err = os.MkdirTemp("", "weed-"); err != nil {
		return nil, err
	}
	if err = s.spawn(weed); err == nil {
		err = s.awaitReady()
	}
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		s.Stop()
		return nil, fmt.Errorf("starting SeaweedFS: %w\n%s", err, log[max(0, len(log)-4096):])
	}
	return s, nil
}

func findProgram() (string, error) {
	if weed := os.Getenv("MILLRACE_WEED"); weed != "" {
		return weed, nil
	}
	if weed, err := exec.LookPath("weed"); err == nil {
		return weed, nil
	}
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if weed, err := exec.LookPath(filepath.Join(dir, "bin", "seaweedfs", "bin", "weed")); err == nil {
			return weed, nil
		}
	}
	return "", errors.New("SeaweedFS is missing: run `micromamba create -y -p bin/seaweedfs -c conda-forge seaweedfs`, or set MILLRACE_WEED")
}

func (s *Server) spawn(weed string) error {
	host := cmp.Or(s.place.Host, "127.0.0.1")
	args := s.place.Command(
		weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=1024", "-volume.max=1000", "-volume.minFreeSpace=0", "-filer", "-filer.localSocket=filer.sock",
		"-s3", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0", "-s3.ip.bind="+host,
	)
	flags := []string{"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"}
	ports := make([]int, len(flags))
	for i, flag := range flags {
		var err error
		if ports[i], err = loopback.FreePort(); err != nil {
			return err
		}
		args = append(args, fmt.Sprintf("-%s=%d", flag, ports[i]))
		if service, ok := strings.CutSuffix(flag, ".port.grpc"); ok {
			s.sockets = append(s.sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", service, ports[i]))
		}
	}
	s.URL = "http://" + net.JoinHostPort(host, strconv.Itoa(ports[0]))
	s.api = s3.New(s3.Options{
		BaseEndpoint: &s.URL, Region: region, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	}, s.reachFromHere)

	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = s.dir, log, log, dieWithParent()
	cmd.Env = []string{
		"HOME=" + s.dir, "TMPDIR=" + s.dir, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1",
		"GOGC=off", "GOMEMLIMIT=1GiB", // The server lives briefly, and collecting garbage would be much of its CPU time.
	}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, log.Close())
	}
	s.process = cmd.Process
	go func() {
		_ = cmd.Wait() // The server only ever ends by being killed, or by failing to start.
		close(s.exited)
	}()
	return log.Close()
}

// reachFromHere has a client use the server's socket file if its address is in another network namespace.
func (s *Server) reachFromHere(o *s3.Options) {
	if s.place.Netns != "" {
		o.HTTPClient = &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(s.dir, "s3.sock"))
		}}}
	}
}

func (s *Server) awaitReady() error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	once := func(o *s3.Options) { o.Retryer = aws.NopRetryer{} }
	name := aws.String("ready")
	for {
		_, _ = s.api.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: name}, once) // The write below shows whether this worked.
		_, err := s.api.PutObject(ctx, &s3.PutObjectInput{Bucket: name, Key: name, Body: strings.NewReader("yes")}, once)
		if err == nil {
			// SeaweedFS 4.18 takes one write, and then holds further writes until 15 s after its start. No flag shortens that.
			_, err = s.api.PutObject(ctx, &s3.PutObjectInput{Bucket: name, Key: name, Body: strings.NewReader("warm")})
			return err
		}
		select {
		case <-s.exited:
			return errors.New("it exited")
		case <-ctx.Done():
			return err
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Stop ends the server and removes its data.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Kill() // The server may have exited already.
		<-s.exited
	}
	for _, path := range append(s.sockets, s.dir) {
		_ = os.RemoveAll(path)
	}
}

// Env returns the AWS_* variables that lead a client to this server and nowhere else, as NAME=value.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ENDPOINT_URL_S3=", "AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_SESSION_TOKEN=",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Curl returns the start of a shell command that sends signed requests to the server, and fails if one does.
func (s *Server) Curl() string {
	return strings.Join(s.place.Command("curl", "--no-progress-meter", "--fail", "--fail-early", "--noproxy", "'*'", "--aws-sigv4", "aws:amz:"+region+":s3",
		"--user", accessKey+":"+secretKey, "-H", "x-amz-content-sha256:UNSIGNED-PAYLOAD", "--expect100-timeout", "0.001"), " ")
}
