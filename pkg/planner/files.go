package planner

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// maxFileNameBytes is what file systems allow for one name.
const maxFileNameBytes = 255

func checkFiles(files map[string]string) error {
	size := 0
	for _, name := range slices.Sorted(maps.Keys(files)) {
		switch size += len(files[name]); {
		case name == "" || path.Clean("/"+name) != "/"+name:
			return fmt.Errorf("files: the name %q must be a relative path such as up.py or lib/util.py, with no . or .. in it", name)
		case len(name) > maxFileNameBytes:
			return fmt.Errorf("files: the name %.40q... is longer than %d bytes", name, maxFileNameBytes)
		case strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name):
			return fmt.Errorf("files: the name %q holds a character that cannot be printed", name)
		case !utf8.ValidString(files[name]):
			return fmt.Errorf("files: %s is not UTF-8 text; put it in the image, on a volume or in a bucket", name)
		}
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if _, isFile := files[folder]; isFile {
				return fmt.Errorf("files: %s is a file, so it cannot also be the folder of %s", folder, name)
			}
		}
	}
	if size > v1alpha1.MaxFilesBytes {
		return fmt.Errorf("files hold %d KiB, and may hold at most %d KiB in all; put larger ones in the image, on a volume or in a bucket",
			(size+1023)>>10, v1alpha1.MaxFilesBytes>>10)
	}
	return nil
}

// FilesDigest identifies a Job's files by their names and text. It is "" if there are none.
func FilesDigest(job *v1alpha1.JobSpec) string {
	if len(job.Files) == 0 {
		return ""
	}
	var basis []byte
	for _, name := range slices.Sorted(maps.Keys(job.Files)) {
		basis = fmt.Appendf(basis, "%q %x ", name, xxh3.HashString128(job.Files[name]).Bytes())
	}
	return fmt.Sprintf("%x", xxh3.Hash128(basis).Bytes())
}

// scriptsOf returns a step's script, and the text of the files that its command or script names.
func scriptsOf(job *v1alpha1.JobSpec, step *v1alpha1.Step) string {
	scripts := []string{step.Script}
	for _, name := range wire.NamedFiles(job.Files, step.Command, step.Script) {
		scripts = append(scripts, job.Files[name])
	}
	return strings.Join(scripts, " ")
}
