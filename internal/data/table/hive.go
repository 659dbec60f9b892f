package table

import (
	"fmt"
	"path"
	"strconv"
	"strings"
)

// nullFolder is the value in the name of the partition for null. Hive also puts empty text there.
const nullFolder = "__HIVE_DEFAULT_PARTITION__"

// AppendFolder appends the name of the partition in which a column has this text.
func AppendFolder(name []byte, column string, text []byte) []byte {
	name = append(appendHiveEscaped(name, column), '=')
	if len(text) == 0 {
		return append(name, nullFolder...)
	}
	if string(text) == nullFolder {
		name, text = append(name, "%5F"...), text[1:]
	}
	return appendHiveEscaped(name, text)
}

func appendHiveEscaped[Text []byte | string](name []byte, text Text) []byte {
	for i := range len(text) {
		if b := text[i]; b < ' ' || b == 0x7f || strings.IndexByte(`"#%'*/:=?\{[]^`, b) >= 0 {
			name = fmt.Appendf(name, "%%%02X", b)
		} else {
			name = append(name, b)
		}
	}
	return name
}

// hiveUnescape keeps a percent sign that starts no escape, as Hive does.
func hiveUnescape(name string) string {
	var text strings.Builder
	for i := 0; i < len(name); i++ {
		b := name[i]
		if b == '%' && i+2 < len(name) {
			if code, err := strconv.ParseUint(name[i+1:i+3], 16, 8); err == nil {
				b, i = byte(code), i+2
			}
		}
		text.WriteByte(b)
	}
	return text.String()
}

// A Folder is a column that a name=value folder gives to every file below it.
type Folder struct {
	Name  string
	Field []byte
}

// FoldersOf returns the columns in a file's path, innermost first.
func FoldersOf(file string) (folders []Folder) {
	for dir := path.Dir(file); dir != "." && dir != "/"; dir = path.Dir(dir) {
		name, value, isColumn := strings.Cut(path.Base(dir), "=")
		switch {
		case !isColumn || name == "":
		case value == nullFolder:
			folders = append(folders, Folder{hiveUnescape(name), Null})
		default:
			folders = append(folders, Folder{hiveUnescape(name), AppendEscaped([]byte{}, hiveUnescape(value))})
		}
	}
	return folders
}
