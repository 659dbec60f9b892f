// Package location parses and compares the paths of `read` and `write`. It touches no file.
package location

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Scheme is the kind of storage that a path names.
type Scheme int

const (
	// Volume is an absolute path in the task's container.
	Volume Scheme = iota
	// Claim is pvc://CLAIM/PATH.
	Claim
	// S3 is s3://BUCKET/PATH.
	S3
)

// Location is a parsed path. Two spellings of one path give equal Locations.
type Location struct {
	Scheme Scheme
	// Root is the claim or the bucket. It is empty for a Volume.
	Root string
	// Path is clean and has no slash at either end. It is empty for the root itself.
	Path string
}

var (
	claimName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
	// Old buckets, and those of other servers, are looser than new ones at AWS.
	bucketName = regexp.MustCompile(`^[A-Za-z0-9]([-._A-Za-z0-9]*[A-Za-z0-9])?$`)
)

const maxRootLength = 253

// Parse reads pvc://CLAIM/PATH, s3://BUCKET/PATH or /PATH. These are not URLs: `%`, `?` and `#` stay as they are.
func Parse(raw string) (Location, error) {
	var l Location
	scheme, rest, _ := strings.Cut(raw, "://")
	switch {
	case strings.HasPrefix(raw, "/"):
		rest = raw
	case scheme == "pvc":
		l.Scheme = Claim
		l.Root, rest, _ = strings.Cut(rest, "/")
		if len(l.Root) > maxRootLength || !claimName.MatchString(l.Root) {
			return Location{}, fmt.Errorf("path %q: %q is not a valid claim name", raw, l.Root)
		}
	case scheme == "s3":
		l.Scheme = S3
		l.Root, rest, _ = strings.Cut(rest, "/")
		if len(l.Root) > maxRootLength || !bucketName.MatchString(l.Root) {
			return Location{}, fmt.Errorf("path %q: %q is not a valid bucket name", raw, l.Root)
		}
	default:
		return Location{}, fmt.Errorf("path %q must start with pvc://CLAIM, s3://BUCKET or /", raw)
	}
	if strings.ContainsRune(rest, 0) {
		return Location{}, fmt.Errorf("path %q contains a NUL byte", raw)
	}
	if slices.Contains(strings.Split(rest, "/"), "..") {
		return Location{}, fmt.Errorf(`path %q may not contain ".."`, raw)
	}
	l.Path = path.Clean("/" + rest)[1:]
	return l, nil
}

// String spells the location as a user would.
func (l Location) String() string {
	switch l.Scheme {
	case Claim:
		return strings.TrimSuffix("pvc://"+l.Root+"/"+l.Path, "/")
	case S3:
		return strings.TrimSuffix("s3://"+l.Root+"/"+l.Path, "/")
	default:
		return "/" + l.Path
	}
}

// Overlap reports whether two written folders are the same, or one lies inside the other.
func Overlap(a, b Location) bool {
	return a.Scheme == b.Scheme && a.Root == b.Root && (within(a.Path, b.Path) || within(b.Path, a.Path))
}

func within(inner, outer string) bool {
	return outer == "" || inner == outer || strings.HasPrefix(inner, outer+"/")
}

// Reads reports whether reading pattern could yield a file under the written folder.
// A pattern that is not valid reads nothing.
func Reads(pattern, folder Location) bool {
	if pattern.Scheme != folder.Scheme || pattern.Root != folder.Root {
		return false
	}
	globs, err := Compile(pattern.Path)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(globs, func(g Glob) bool {
		at := g.Start()
		for _, name := range names(folder.Path) {
			at = at.Enter(name)
		}
		return at.Alive()
	})
}

// CheckPattern returns an error that names the fault if the path is not a valid glob.
func CheckPattern(l Location) error {
	if _, err := Compile(l.Path); err != nil {
		return fmt.Errorf(`path %q: %w; write \ before a character to match it as it is`, l.String(), err)
	}
	return nil
}

var errDotDot = errors.New(`an alternative is ".."`)

func names(p string) []string {
	return strings.FieldsFunc(p, func(r rune) bool { return r == '/' })
}
