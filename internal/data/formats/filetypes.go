package formats

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A fileType is a kind of file that is not text. Compressed text is unpacked, and every other type is refused.
type fileType struct {
	name string
	// magic lists what such a file may start with.
	magic []string
	// extensions, in lower case, are the endings of such files' names.
	extensions []string
	// unpack is nil for a type that is refused.
	unpack unpacker
}

// skippableFrames are the starts of the frames of metadata that zstd and LZ4 share.
var skippableFrames = func() (magic []string) {
	for b := byte(0x50); b <= 0x5f; b++ {
		magic = append(magic, string(b)+"\x2a\x4d\x18")
	}
	return magic
}()

var tarType = &fileType{name: "tar", extensions: []string{".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst"}}

var fileTypes = []*fileType{
	{name: "gzip", magic: []string{"\x1f\x8b\x08"}, extensions: []string{".gz", ".gzip", ".bgz", ".bgzf"}, unpack: unpackGzip},
	{name: "zstd", magic: append([]string{"\x28\xb5\x2f\xfd"}, skippableFrames...), extensions: []string{".zst", ".zstd"}, unpack: unpackZstd},
	{name: "bzip2", magic: []string{"BZh"}, extensions: []string{".bz2", ".bzip2"}, unpack: unpackBzip2},
	{name: "xz", magic: []string{"\xfd7zXZ"}, extensions: []string{".xz"}, unpack: unpackXZ},
	{name: "framed LZ4", magic: append([]string{"\x04\x22\x4d\x18", "\x02\x21\x4c\x18"}, skippableFrames...), extensions: []string{".lz4"}, unpack: unpackLZ4},
	{name: "framed Snappy", magic: []string{"\xff\x06\x00\x00sNaPpY"}, extensions: []string{".sz", ".snappy"}, unpack: unpackSnappy},
	{name: "zlib", magic: []string{"\x78\x01", "\x78\x5e", "\x78\x9c", "\x78\xda"}, extensions: []string{".deflate", ".zz", ".zlib"}, unpack: unpackZlib},

	tarType,
	{name: "zip or .xlsx", magic: []string{"PK\x03\x04", "PK\x05\x06", "PK\x07\x08"}},
	{name: "7z", magic: []string{"7z\xbc\xaf\x27\x1c"}},
	{name: "RAR", magic: []string{"Rar!\x1a\x07"}},
	{name: "cpio", magic: []string{"070701", "070702", "070707", "\xc7\x71"}},
	{name: "compress (.Z)", magic: []string{"\x1f\x9d"}, extensions: []string{".z"}},
	{name: "LZMA", magic: []string{"\x5d\x00\x00"}, extensions: []string{".lzma"}},
	{name: "lzip", magic: []string{"LZIP"}},
	{name: "LZO", magic: []string{"\x89LZO\x00"}, extensions: []string{".lzo", ".lzo_deflate"}},
	{name: "Brotli", extensions: []string{".br"}},
	{name: "S2", magic: []string{"\xff\x06\x00\x00S2sTwO"}},
	{name: "snappy-java", magic: []string{"\x82SNAPPY\x00"}},
	{name: "lz4-java", magic: []string{"LZ4Block"}},

	{name: "Parquet", magic: []string{"PAR1", "PARE"}, extensions: []string{".parquet"}},
	{name: "ORC", magic: []string{"ORC"}, extensions: []string{".orc"}},
	{name: "Avro", magic: []string{"Obj\x01"}, extensions: []string{".avro"}},
	{name: "Arrow", magic: []string{"ARROW1", "FEA1", "\xff\xff\xff\xff"}},
	{name: "SequenceFile", magic: []string{"SEQ\x04", "SEQ\x05", "SEQ\x06"}},
	{name: "RCFile", magic: []string{"RCF\x01"}},
	{name: "TFRecord", extensions: []string{".tfrecord", ".tfrecords"}},
	{name: "BAM", magic: []string{"BAM\x01"}, extensions: []string{".bam"}},
	{name: "BCF", magic: []string{"BCF\x02"}, extensions: []string{".bcf"}},
	{name: "CRAM", magic: []string{"CRAM"}},
	{name: "HDF5", magic: []string{"\x89HDF\r\n"}},
	{name: "NumPy", magic: []string{"\x93NUMPY"}},
	{name: "pickle", magic: []string{"\x80\x04\x95", "\x80\x05\x95"}, extensions: []string{".pkl", ".pickle"}},
	{name: "SQLite", magic: []string{"SQLite format 3\x00"}},
	{name: ".xls or .doc", magic: []string{"\xd0\xcf\x11\xe0\xa1\xb1"}},
	{name: "PDF", magic: []string{"%PDF-"}, extensions: []string{".pdf"}},
	{name: "PNG", magic: []string{"\x89PNG\r\n"}},
	{name: "JPEG", magic: []string{"\xff\xd8\xff"}},
	{name: "GIF", magic: []string{"GIF87a", "GIF89a"}},
	{name: "TIFF", magic: []string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}},
	{name: "image", extensions: []string{".bmp", ".heic", ".avif", ".dcm"}},
	{name: "WebP, WAV or AVI", magic: []string{"RIFF"}},
	{name: "sound", magic: []string{"ID3", "fLaC", "OggS"}, extensions: []string{".mp3", ".m4a", ".aac"}},
	{name: "video", magic: []string{"\x1a\x45\xdf\xa3"}, extensions: []string{".mp4", ".mov"}},
	{name: "ELF", magic: []string{"\x7fELF"}},
}

var typesByExtension = func() map[string]*fileType {
	byExtension := map[string]*fileType{}
	for _, f := range fileTypes {
		for _, e := range f.extensions {
			byExtension[e] = f
		}
	}
	return byExtension
}()

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// isCompressed reports whether a file of this name is unpacked.
func isCompressed(name string) bool {
	f := typesByExtension[extension(name)]
	return f != nil && f.unpack != nil
}

// isCSV reports whether the name is that of a .csv file, compressed or not. Even format Lines gives such a file
// a task of its own, since its header belongs first and its quoted fields may span lines.
func isCSV(name string) bool { return extension(unpackedName(name)) == ".csv" }

func unpackedName(name string) string {
	if isCompressed(name) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

func (f *fileType) starts(head []byte) bool {
	return slices.ContainsFunc(f.magic, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
}

// typeOf tells a file's type by its first bytes, or returns nil. Text may also begin with letters such as ORC,
// so magic counts only if head has binary bytes too.
func typeOf(head []byte) *fileType {
	if !slices.ContainsFunc(head, isBinary) {
		return nil
	}
	if isTarHeader(head) {
		return tarType
	}
	if i := slices.IndexFunc(fileTypes, func(f *fileType) bool { return f.starts(head) }); i >= 0 {
		return fileTypes[i]
	}
	return nil
}

// isBinary holds for the control bytes that text does not use, either for terminals or to separate fields, as Hive uses 1 to 3.
func isBinary(b byte) bool { return b == 0 || b >= 0x04 && b <= 0x06 || b >= 0x10 && b <= 0x19 }

// isTarHeader goes by the checksum, since the oldest kind of tar has no magic.
func isTarHeader(head []byte) bool {
	const from, to = 148, 156
	if len(head) < headBytes {
		return false
	}
	want, err := strconv.ParseInt(strings.Trim(string(head[from:to]), " \x00"), 8, 64)
	var sum int64
	for _, b := range slices.Concat(head[:from], bytes.Repeat([]byte(" "), to-from), head[to:headBytes]) {
		sum += int64(b)
	}
	return err == nil && sum == want
}

// isPlainText reports whether head, which may end inside a character, is UTF-8 without binary bytes.
func isPlainText(head []byte) bool {
	for utf8.FullRune(head) {
		r, size := utf8.DecodeRune(head)
		if r == utf8.RuneError && size == 1 || isBinary(head[0]) {
			return false
		}
		head = head[size:]
	}
	return true
}

const bytesRemedy = "use format Bytes or Paths, with a command that reads it"

// refuseBinary keeps a file that is not text from being read as lines. head is the start of the file, once it is unpacked.
func refuseBinary(head []byte, name string) error {
	f := typesByExtension[extension(unpackedName(name))]
	// The extension decides for a type that has no magic, or whose magic is inside a compressed stream.
	if f == nil || f.unpack != nil || isPlainText(head) {
		f = typeOf(head)
	}
	switch {
	case f == nil:
		return nil
	case isCompressed(name):
		return fmt.Errorf("once unpacked it holds %s data, not text; %s", f.name, bytesRemedy)
	default:
		return f.refusal()
	}
}

func (f *fileType) refusal() error {
	if f.unpack != nil {
		return fmt.Errorf("it holds %s data, which its name does not say; end the name in %s to have it unpacked, or %s", f.name, f.extensions[0], bytesRemedy)
	}
	if f.name == "Parquet" {
		return fmt.Errorf("it holds Parquet data, not text; set read.format to Parquet, or %s", bytesRemedy)
	}
	return fmt.Errorf("it holds %s data, not text; %s", f.name, bytesRemedy)
}
