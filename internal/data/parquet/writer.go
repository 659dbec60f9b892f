package parquet

import (
	"encoding/binary"
	"io"
	"math"
	"math/big"
	"slices"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// A row group is the unit in which readers divide a file, and is held in memory until it is whole.
	maxGroupRows  = 1 << 19
	maxGroupBytes = 64 << 20
	// A page is small enough to stay in the processor's cache while it is encoded and packed.
	maxPageBuffer, minPageBuffer = 256 << 10, 8 << 10
	// maxDictionaryBytes is the size at which a column of text gives up its dictionary for the rest of the row group.
	maxDictionaryBytes = 64 << 10
	decimalBytes       = 16
)

var fastZstd = &zstd.Codec{Level: zstd.SpeedFastest}

// A Writer writes batches to one Parquet file. Every column may hold nulls.
type Writer struct {
	file    *pq.Writer //nolint:staticcheck // Its successor wants a Go type for the rows, and ours are known only at run time.
	columns []*wire.Column
	// groupRows and groupBytes are those of the open row group, before it is packed.
	groupRows, groupBytes, mostBytes int

	values []pq.Value
	spare  []byte
}

// NewWriter starts a file, which takes about this much memory at most. Column i is field i of each batch.
func NewWriter(to io.Writer, columns []*wire.Column, compression wire.Write_Compression, memory int64) *Writer {
	var codec compress.Codec = fastZstd
	if compression == wire.Write_COMPRESSION_GZIP {
		codec = &pq.Gzip
	}
	root := orderedGroup{Group: pq.Group{}}
	for _, column := range columns {
		root.Group[column.GetName()], root.names = pq.Optional(nodeOf(column)), append(root.names, column.GetName())
	}
	pageBuffer := min(max(int(memory)/8/len(columns), minPageBuffer), maxPageBuffer)
	return &Writer{
		columns: columns, mostBytes: int(min(memory, maxGroupBytes)),
		file: pq.NewWriter(to, pq.NewSchema("schema", root), pq.Compression(codec), pq.DataPageVersion(1), pq.DataPageStatistics(false),
			pq.PageBufferSize(pageBuffer), pq.DictionaryMaxBytes(int64(min(pageBuffer, maxDictionaryBytes))), pq.WriteBufferSize(0)),
	}
}

// orderedGroup keeps its columns in the order that they were given, where a Group sorts them by name.
type orderedGroup struct {
	pq.Group
	names []string
}

func (g orderedGroup) Fields() []pq.Field {
	byName := map[string]pq.Field{}
	for _, field := range g.Group.Fields() {
		byName[field.Name()] = field
	}
	fields := make([]pq.Field, len(g.names))
	for i, name := range g.names {
		fields[i] = byName[name]
	}
	return fields
}

func nodeOf(column *wire.Column) pq.Node {
	switch column.GetType() {
	case wire.Column_TYPE_INT:
		return pq.Encoded(pq.Int(64), &pq.DeltaBinaryPacked)
	case wire.Column_TYPE_FLOAT:
		return pq.Leaf(pq.DoubleType)
	case wire.Column_TYPE_DECIMAL:
		return pq.Decimal(int(column.GetScale()), table.DecimalDigits, pq.FixedLenByteArrayType(decimalBytes))
	case wire.Column_TYPE_BOOL:
		return pq.Leaf(pq.BooleanType)
	case wire.Column_TYPE_DATE:
		return pq.Encoded(pq.Date(), &pq.DeltaBinaryPacked)
	case wire.Column_TYPE_TIMESTAMP:
		return pq.Encoded(pq.Timestamp(pq.Microsecond), &pq.DeltaBinaryPacked)
	}
	return pq.Encoded(pq.String(), &pq.RLEDictionary)
}

// WriteBatch implements table.Writer.
func (w *Writer) WriteBatch(b *table.Batch) error {
	w.values = slices.Grow(w.values[:0], b.Rows)[:b.Rows]
	for i, to := range w.file.ColumnWriters() {
		if w.spare = w.spare[:0]; !w.convert(w.columns[i], &b.Columns[i]) {
			return table.NewChecker(w.columns).CheckAll(b)
		}
		if _, err := to.WriteRowValues(w.values); err != nil {
			return err
		}
	}
	if w.groupRows += b.Rows; w.groupRows < maxGroupRows && w.groupBytes < w.mostBytes {
		return nil
	}
	w.groupRows, w.groupBytes = 0, 0
	return w.file.Flush()
}

// convert fills w.values, and reports whether every field fits.
func (w *Writer) convert(column *wire.Column, from *table.Column) bool {
	w.groupBytes += 8 * len(w.values)
	switch kind := column.GetType(); {
	case kind == wire.Column_TYPE_INT && from.Ints != nil:
		for row, n := range from.Ints {
			w.values[row] = present(pq.Int64Value(n))
		}
		return true
	case kind == wire.Column_TYPE_STRING:
		return w.convertText(from.Fields())
	case kind == wire.Column_TYPE_DECIMAL:
		return w.convertDecimals(from.Fields(), int(column.GetScale()))
	default:
		return w.convertScalars(from.Fields(), kind)
	}
}

func present(v pq.Value) pq.Value { return v.Level(0, 1, 0) }

func (w *Writer) convertText(fields [][]byte) bool {
	for row, field := range fields {
		switch w.groupBytes += len(field); {
		case table.IsNull(field):
			w.values[row] = pq.NullValue()
		case !utf8.Valid(field):
			return false
		default:
			w.values[row] = present(pq.ByteArrayValue(table.Unescape(field, &w.spare)))
		}
	}
	return true
}

func (w *Writer) convertScalars(fields [][]byte, kind wire.Column_Type) bool {
	parse := table.Scalars[kind].Parse
	for row, field := range fields {
		if table.IsVoid(field) {
			w.values[row] = pq.NullValue()
			continue
		}
		switch n, err := parse(field); {
		case err != nil:
			return false
		case kind == wire.Column_TYPE_FLOAT:
			w.values[row] = present(pq.DoubleValue(math.Float64frombits(uint64(n))))
		case kind == wire.Column_TYPE_BOOL:
			w.values[row] = present(pq.BooleanValue(n != 0))
		case kind == wire.Column_TYPE_DATE:
			w.values[row] = present(pq.Int32Value(int32(n)))
		default:
			w.values[row] = present(pq.Int64Value(n))
		}
	}
	return true
}

var decimalModulus = new(big.Int).Lsh(big.NewInt(1), 8*decimalBytes)

func (w *Writer) convertDecimals(fields [][]byte, scale int) bool {
	w.spare = slices.Grow(w.spare, decimalBytes*len(fields))[:decimalBytes*len(fields)]
	for row, field := range fields {
		if table.IsVoid(field) {
			w.values[row] = pq.NullValue()
			continue
		}
		n, err := table.ParseDecimal(field, scale)
		if err != nil {
			return false
		}
		// The units are stored in two's complement, with the highest byte first.
		units := w.spare[row*decimalBytes:][:decimalBytes]
		if n.Big != nil {
			new(big.Int).Mod(n.Big, decimalModulus).FillBytes(units)
		} else {
			binary.BigEndian.PutUint64(units, uint64(n.Units>>63))
			binary.BigEndian.PutUint64(units[8:], uint64(n.Units))
		}
		w.values[row] = present(pq.FixedLenByteArrayValue(units))
	}
	return true
}

// Close writes the rest of the file.
func (w *Writer) Close() error { return w.file.Close() }
