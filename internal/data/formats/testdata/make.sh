#!/usr/bin/env bash
# Writes the files in this folder with each format's own tool. The tests need only the files.
# Each file in unpacked/ holds the numbers 1 to 200, and each in refused/ is no text.
# It needs the tools named below, and a python3 with python-snappy, pyarrow and fastavro.
set -euo pipefail
cd "$(dirname "$0")"
rm -rf unpacked refused
mkdir unpacked refused
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
seq 200 >"$work/a.txt"

twice() { seq 100 | "$@"; seq 101 200 | "$@"; }
zeros() { head -c "$1" /dev/zero; }
skippable() { printf '\x5e\x2a\x4d\x18\x02\x00\x00\x00hi'; }
snappy() { python3 -c "import snappy, sys; sys.stdout.buffer.write(snappy.$1().add_chunk(sys.stdin.buffer.read()))"; }

cd unpacked
twice gzip -n >members.gz
{ seq 200 | gzip -n; zeros 100; } >padded.gz
twice bgzip >members.vcf.bgz
twice bzip2 >members.bz2
{ seq 200 | bzip2; zeros 1; } >one-zero.bz2
{ seq 200 | bzip2; zeros 100; } >padded.bz2
twice zstd >members.zst
{ skippable; seq 200 | zstd; skippable; } >skippable.zst
seq 200 | zstd --long=31 >long.zst
pzstd -qc "$work/a.txt" >parallel.zstd
twice xz >members.xz
{ seq 100 | xz --check=none; zeros 8; seq 101 200 | xz --check=sha256; zeros 4; } >padded.xz
seq 200 | xz -9e -T2 --block-size=300 >blocks.xz
twice lz4 >members.lz4
{ skippable; seq 200 | lz4 -BD -BX --no-frame-crc; skippable; } >skippable.lz4
seq 200 | lz4 -l >legacy.lz4
twice snappy StreamCompressor >members.sz
twice pigz -z >members.deflate

cd ../refused
pack() { tar -C "$work" --mtime=@0 --owner=0 --group=0 --numeric-owner -b1 -c "$@" a.txt; }
pack --format=v7 >v7.tar
pack --format=gnu | gzip -n >gnu.tar.gz
pack --format=pax | zstd >pax.tar.zst
pack | gzip -n >a.tgz
seq 200 | gzip -n | gzip -n >twice.gz
seq 200 | xz | bzip2 >a.xz.bz2
seq 200 | compress >a.Z
seq 200 | lzma >a.lzma
seq 200 | lzip >a.lz
seq 200 | lzop >a.lzo
seq 200 | brotli >a.br
echo hello | brotli >tiny.br
seq 200 | snappy HadoopStreamCompressor >hadoop.snappy
zip -qjX a.zip "$work/a.txt"
7z a -bso0 a.7z "$work/a.txt"
printf '@SQ\tSN:c\tLN:9\n' | samtools view --no-PG -b >a.bam
python3 - <<'PY'
import fastavro, pyarrow, pyarrow.orc, pyarrow.parquet
table = pyarrow.table({"name": ["a", "b"]})
pyarrow.parquet.write_table(table, "a.parquet")
pyarrow.orc.write_table(table, "a.orc")
with pyarrow.ipc.new_file("a.arrow", table.schema) as file:
    file.write(table)
with pyarrow.ipc.new_stream("a.arrows", table.schema) as stream:
    stream.write(table)
with open("a.avro", "wb") as file:
    fastavro.writer(file, {"type": "record", "name": "r", "fields": [{"name": "name", "type": "string"}]}, table.to_pylist())
PY
