package formats

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

type opener = func(io.Reader, options) (io.Reader, error)

// readNamed reads a file as a task does.
func readNamed(open opener, name string, file []byte) (string, error) {
	var content io.Reader = bytes.NewReader(file)
	if isCompressed(name) {
		unpacked, err := unpack(name, content)
		if err != nil {
			return "", err
		}
		defer func() { _ = unpacked.Close() }()
		content = unpacked
	}
	r, err := open(content, options{Name: name, MaxBytes: 1 << 20})
	return drain(r, err, 100)
}

// fixture returns a file that testdata/make.sh has written.
func fixture(t *testing.T, name string) []byte {
	t.Helper()
	file, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func numbers(last int) string {
	var lines strings.Builder
	for n := range last {
		fmt.Fprintln(&lines, n+1)
	}
	return lines.String()
}

func wantError(t *testing.T, what string, err error, mentions ...string) {
	t.Helper()
	for _, text := range mentions {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%q gave the error %v, want one with %q", what, err, text)
		}
	}
}

func TestWhatEachToolPacksIsUnpacked(t *testing.T) {
	entries, err := os.ReadDir("testdata/unpacked")
	if err != nil || len(entries) == 0 {
		t.Fatal("no fixtures:", err)
	}
	for _, e := range entries {
		file := fixture(t, "unpacked/"+e.Name())
		if got, err := readNamed(decodeLines, strings.ToUpper(e.Name()), file); err != nil || got != numbers(200) {
			t.Errorf("%s gave %d bytes and the error %v", e.Name(), len(got), err)
		}
		_, err = readNamed(decodeLines, "renamed.txt", file)
		wantError(t, e.Name()+" under another name", err, "end the name in .")
	}
}

func TestNoCutOrTrailerOfAnArchivePassesForItsEnd(t *testing.T) {
	// The cuts that are allowed fall between two members, or between Snappy's chunks, where nothing can tell.
	for name, allowed := range map[string]int{
		"members.gz": 1, "members.vcf.bgz": 1, "members.bz2": 1, "members.zst": 1, "members.xz": 1, "members.lz4": 1, "members.deflate": 1, "members.sz": 3,
	} {
		file, passed := fixture(t, "unpacked/"+name), 0
		for length := 1; length < len(file); length++ {
			// Zeros that a checksum proves are as good as present.
			if _, err := readNamed(decodeLines, name, file[:length]); err == nil && file[length] != 0 {
				passed++
			}
		}
		if passed != allowed {
			t.Errorf("%d cuts of %s passed, want %d", passed, name, allowed)
		}
		for _, trailer := range []string{"\n", "B\x00\x00", "more lines\n", "\x00\x00\x00\x00\x00more lines\n"} {
			_, err := readNamed(decodeLines, name, []byte(string(file)+trailer))
			wantError(t, name+trailer, err, "archive is truncated, damaged")
		}
	}
}

func TestWindowPastTheLimitIsRefused(t *testing.T) {
	file := fixture(t, "unpacked/long.zst")
	const windowDescriptor = 5
	file[windowDescriptor] += 1 << 3
	_, err := readNamed(decodeLines, "a.zst", file)
	wantError(t, "a window of 4 GiB", err, "limit of 2 GiB")
}

func TestLongWindowIsGivenBack(t *testing.T) {
	if _, err := readNamed(decodeLines, "a.zst", fixture(t, "unpacked/long.zst")); err != nil {
		t.Fatal(err)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	if held := memory.HeapSys - memory.HeapReleased; held > maxWindowBytes/2 {
		t.Errorf("%d bytes are still held", held)
	}
}

func TestContainersAreRefused(t *testing.T) {
	for name, want := range map[string]string{
		"v7.tar": "tar", "gnu.tar.gz": "tar", "pax.tar.zst": "tar", "a.tgz": "tar", "twice.gz": "gzip", "a.xz.bz2": "xz",
		"a.Z": "compress", "a.lzma": "LZMA", "a.lz": "lzip", "a.lzo": "LZO", "a.br": "Brotli", "tiny.br": "Brotli", "hadoop.snappy": "framed Snappy",
		"a.zip": "zip", "a.7z": "7z", "a.bam": "BAM", "a.parquet": "Parquet", "a.orc": "ORC", "a.arrow": "Arrow", "a.arrows": "Arrow", "a.avro": "Avro",
	} {
		file := fixture(t, "refused/"+name)
		for _, open := range []opener{decodeLines, decodeCSV} {
			_, err := readNamed(open, name, file)
			wantError(t, name, err, " "+want, "format Bytes")
		}
		// Hive gives its files no extension. Two formats have no magic, and are known by name alone.
		if want != "Brotli" && want != "framed Snappy" {
			bare := "000000_0"
			if isCompressed(name) {
				bare += filepath.Ext(name)
			}
			_, err := readNamed(decodeLines, bare, file)
			wantError(t, name+" as "+bare, err, "it holds", "format Bytes")
		}
	}
	_, err := readNamed(decodeLines, "part-0", []byte("SEQ\x06\x19org.apache.hadoop.io.Text\x19org.apache.hadoop.io.Text\x00\x00"))
	wantError(t, "a SequenceFile", err, "SequenceFile")
	_, err = readNamed(decodeLines, "a.gz", fixture(t, "unpacked/members.xz"))
	wantError(t, "xz named .gz", err, "end the name in .xz")
	_, err = readNamed(decodeLines, "a.gz", []byte("plain\n"))
	wantError(t, "text named .gz", err, "take .gz off its name")
}

func TestPicturesSoundAndVideoAreRefused(t *testing.T) {
	for name, head := range map[string]string{
		"a.gif": "GIF89a\x10\x00\r\n", "a.tif": "II*\x00\x08\r\n", "a.webp": "RIFF\x10\x00\x00\x00WEBP", "a.mp3": "\xff\xfb\x90\x00",
		"a.flac": "fLaC\x00\x00", "a.MP4": "\x00\x00\x00\x18ftypmp42", "a.mkv": "\x1a\x45\xdf\xa3\x01\x00",
	} {
		_, err := readNamed(decodeLines, name, []byte(head))
		wantError(t, name, err, "not text", "format Bytes")
	}
}

func TestTextThatLooksLikeAContainerIsRead(t *testing.T) {
	for _, text := range []string{
		"PAR1,gene\n", "ORC\n", "ORC\x01hive\x02row\n", "BZh91AY&SY\n", "Obj\x01ect\n", "SEQ\t1\n", "ARROW1 up\n", "LZIP\n", "x^2\n", "x\xda\xa9\n", "070701\n",
		"%PDF-1.4 is old\n", "PARE\x1b[0m\n", strings.Repeat("a", 257) + "ustar  " + strings.Repeat("b", 300) + "\n", "ok\x00nul\n", "a" + strings.Repeat("é", 300) + "\n",
	} {
		for _, name := range []string{"a", "example.com.br", "a.parquet"} {
			if name != "a" && strings.Contains(text, "\x00") {
				continue
			}
			if got, err := readNamed(decodeLines, name, []byte(text)); err != nil || got != text {
				t.Errorf("%q in %s gave %q, %v", text, name, got, err)
			}
		}
	}
}
