package commit

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestSealRefusesNamesThatTheVolumeWouldConfuse(t *testing.T) {
	// likeAShare stands for a Windows share, which few machines that run tests can mount.
	likeAShare := func() func(string, bool) error {
		taken := map[string]bool{}
		return func(name string, _ bool) error {
			if strings.Contains(name, ":") {
				return &fs.PathError{Err: syscall.EINVAL}
			}
			if name = strings.TrimSuffix(strings.ToUpper(name), "."); taken[name] {
				return fs.ErrExist
			}
			taken[name] = true
			return nil
		}
	}
	planOf := func(names ...string) (p plan) {
		for _, name := range names {
			p = append(p, stagedFile{Name: []byte(name)})
		}
		return p
	}
	for mention, p := range map[string]plan{
		`"readme" from another`:   planOf("README", "other", "readme"),
		`"a" from another`:        planOf("A/x", "a/y"),
		`"d" from another`:        planOf("D/x", "d"),
		`"é" from another`:        planOf("É", "é"),
		`"end." from another`:     planOf("end", "end."),
		`"_success" from another`: planOf("_success"),
		`take the name "12:00"`:   planOf("12:00"),
	} {
		err := output{}.tryNames(p, likeAShare())
		failure, _ := errors.AsType[*wire.Failure](err)
		if !wire.IsFatal(err) || failure.GetReason() != wire.ReasonBadOutput || !strings.Contains(failure.GetMessage(), mention) {
			t.Errorf("got the error %v, want a fatal %s that mentions %s", err, wire.ReasonBadOutput, mention)
		}
	}
	if err := (output{}).tryNames(planOf("a/x", "a/y", "b/x", "é"), likeAShare()); err != nil {
		t.Error(err)
	}
	if err := (output{}).tryNames(planOf("a/x", "B"), func(name string, _ bool) error { return errors.New("tried the plain name " + name) }); err != nil {
		t.Error(err)
	}
}

func TestPartNamesSortInTaskOrder(t *testing.T) {
	got := []string{partName(0, 1), partName(99_999, 100_000), partName(99_999, 100_001), partName(100_000, 100_001)}
	if want := []string{"part-00000", "part-99999", "part-099999", "part-100000"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
