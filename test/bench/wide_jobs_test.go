//go:build e2e

package bench

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	readIn   = `read: {paths: ["pvc://data/in"]}`
	writeOut = `write: {path: "pvc://data/out"}`
	// eachFile gives each file of the input a task, which is named by $MILLRACE_ITEM.
	eachFile = `items: ["0", "1", "2", "3"]`
	// mountData is for commands that open the claim's files themselves, as their floors do.
	mountData = `podTemplate: {spec: {volumes: [{name: d, persistentVolumeClaim: {claimName: data}}], containers: [{name: task, workingDir: /data, volumeMounts: [{name: d, mountPath: /data}]}]}}`
)

// A fileMaker is a command that turns the file in/$1 into files in the folder $2.
type fileMaker struct {
	name, tool, script, unit string
	smallest, bytesPerUnit   int
}

var (
	smallFiles = fileMaker{"small", "split", `split -b 1000 -a 6 -d "in/$1" "$2/$1-"`, "files", 400, 1000}
	largeFiles = fileMaker{"large", "cp", `cp "in/$1" "$2"`, "MB", 15, megabyte}
)

// step is a Job's step that runs the maker on each file.
func (m fileMaker) step() string {
	return fmt.Sprintf(`name: make, %s, command: [sh, -euc, '%s', sh, "$(MILLRACE_ITEM)", "$(MILLRACE_OUTPUT)"], output: Files`, eachFile, m.script)
}

func (m fileMaker) floor(to string) string { return eachInput(`set "$1" ` + to + `; ` + m.script) }

func fileFeatures() (features []feature) {
	for _, m := range []fileMaker{smallFiles, largeFiles} {
		features = append(features, feature{
			"write-" + m.name + "-files", "`" + m.tool + "`", m.unit, tenfold(m.smallest), func(b bed, size int) trial {
				b.fill("in", size*m.bytesPerUnit, hit)
				return b.job(fmt.Sprintf("%s\nsteps: [{%s, %s}]", mountData, m.step(), writeOut), m.floor("floor"), sameFiles)
			},
		}, feature{
			"pass-" + m.name + "-files", "`" + m.tool + "`, `cksum`, `rm`", m.unit, tenfold(m.smallest), func(b bed, size int) trial {
				b.fill("in", size*m.bytesPerUnit, hit)
				return b.job(
					fmt.Sprintf("%s\nsteps: [{%s}, {name: sum, from: [make], shuffle: {by: RoundRobin, partitions: 4}, script: 'xargs -r cksum | cut -d \" \" -f 1,2', %s}]", mountData, m.step(), writeOut),
					`mkdir passed; `+m.floor("passed")+"; "+eachInput(`find passed -name "$1*" -exec cksum {} + | cut -d " " -f 1,2 >floor/$1`)+"; rm -r passed", sameLines)
			},
		})
	}
	return features
}

func packFeatures() (features []feature) {
	// gzip's default level is several times slower than Millrace's, so the floor is its fastest.
	for _, p := range []struct {
		tool, pack, format, extension string
		smallestRead, smallestWritten int
	}{{"gzip", "gzip -1", "Gzip", "gz", 10, 5}, {"zstd", "zstd -q --single-thread", "Zstd", "zst", 20, 10}} {
		features = append(features, feature{
			"read-" + p.tool, "`" + p.tool + " -d`, `cksum`", "MB", tenfold(p.smallestRead), func(b bed, size int) trial {
				// Packing is slow, so each file repeats one member.
				b.fill("plain", size*megabyte/10, hit)
				b.sh(`mkdir in; for f in 0 1 2 3; do %s <plain/$f >member; for _ in $(seq 10); do cat member; done >in/$f.%s; done`, p.pack, p.extension)
				return b.job(`steps: [{name: sum, read: {paths: ["pvc://data/in"], filesPerTask: 1}, command: [cksum], `+writeOut+`}]`,
					eachInput(p.tool+` -dc in/$1 | cksum >floor/$1`), sameBytes)
			},
		}, feature{
			"write-" + p.tool, "`" + strings.Split(p.pack, " -q")[0] + "`", "MB", tenfold(p.smallestWritten), func(b bed, size int) trial {
				b.fill("in", size*megabyte, hit)
				return b.job(`steps: [{name: pack, `+readIn+`, write: {path: "pvc://data/out", compression: `+p.format+`}}]`,
					eachInput(p.pack+` <in/$1 >floor/$1`), `test "$(cat in/* | cksum)" = "$(cat out/part-* | `+p.tool+` -dc | cksum)"`)
			},
		})
	}
	return features
}

func graphFeatures() []feature {
	return []feature{
		{"each", "`xargs -n1`", "items", tenfold(40), func(b bed, size int) trial {
			return b.job(fmt.Sprintf(`steps:
- {name: list, count: 1, command: [seq, "%d"]}
- {name: each, from: [list], shuffle: {by: Each}, command: [/bin/echo, "$(MILLRACE_ITEM)"]}
- {name: gather, from: [each], shuffle: {by: Single}, %s}`, size, writeOut),
				fmt.Sprintf(`seq %d | xargs -P2 -n1 /bin/echo >floor/all`, size), sameLines)
		}},
		{"join", "`sort`, `join`", "MB", tenfold(4), func(b bed, size int) trial {
			b.fill("in", size*megabyte, hit)
			b.listVisitors(size * 2500)
			return b.job(`steps:
- {name: hits, `+readIn+`}
- {name: names, read: {paths: ["pvc://data/names"]}}
- {name: joined, from: [hits], join: [names], shuffle: {by: Hash}, command: [join, -t, "\t", "$(MILLRACE_INPUTS)/names", "-"], `+writeOut+`}`,
				gnuSort+` -k1,1 names >sorted; `+gnuSort+" -k1,1 in/* | join -t '\t' sorted - >floor/all", sameLines)
		}},
		{"broadcast", "`cksum`", "MB to 16 tasks", tenfold(10), func(b bed, size int) trial {
			b.fill("in", size*megabyte, hit)
			return b.job(`steps:
- {name: table, `+readIn+`}
- {name: sum, count: 16, broadcast: [table], script: 'cksum <$MILLRACE_INPUTS/table', `+writeOut+`}`,
				`cat in/* >table; seq 16 | xargs -P2 -n1 sh -c 'cksum <table >floor/$1' sh; rm table`, sameBytes)
		}},
		{"broadcast-files", "`split`, `cksum`", "files to 100 tasks", tenfold(40), func(b bed, size int) trial {
			b.fill("in", size*smallFiles.bytesPerUnit, hit)
			const sum = `find . -name "0-*" | sort | xargs -r cat | cksum`
			return b.job(fmt.Sprintf("%s\nsteps: [{%s}, {name: sum, count: 100, broadcast: [make], script: 'cd $MILLRACE_INPUTS/make; %s', %s}]", mountData, smallFiles.step(), sum, writeOut),
				`mkdir passed; `+smallFiles.floor("passed")+`; seq 100 | xargs -P2 -n1 sh -c 'cd passed; `+sum+` >../floor/$1' sh; rm -r passed`, sameBytes)
		}},
		{"chain", "a loop of `awk`", "stages", []int{2, 20, 50, 199}, func(b bed, size int) trial {
			const add = `'{ print $1 + 1 }'`
			steps := `steps: [{name: s0, count: 1, command: [seq, "1000"]`
			for i := range size {
				steps += fmt.Sprintf(`}, {name: s%d, from: [s%d], shuffle: {}, command: [awk, %s]`, i+1, i, add)
			}
			return b.job(steps+", "+writeOut+"}]",
				fmt.Sprintf(`seq 1000 >floor/all; for _ in $(seq %d); do sort floor/all | awk %s >next; mv next floor/all; done`, size, add), sameLines)
		}},
	}
}

// listVisitors names so many of the visitors, in the file names.
func (b bed) listVisitors(count int) {
	var text []byte
	for _, n := range rand.New(rand.NewPCG(7, 7)).Perm(visitors)[:count] {
		text = fmt.Appendf(text, "v%d\tname of %x\n", visitors+n, n)
	}
	b.Put("names", string(text))
}

const gnuSort = "sort -s -S 2G --parallel=2 -t '\t'"

func sortFeatures() (features []feature) {
	prefix := "https://shop.example.com/" + strings.Repeat("catalogue/", 30)
	for _, s := range []struct {
		name, shuffle, keys string
		smallest            int
		line                lineMaker
	}{
		{"numbers", `sortBy: [{field: 3, numeric: true}]`, "-k3,3n", 3, hit},
		{"fields", `sortBy: [{field: 2}, {field: 4, numeric: true, descending: true}, {field: 5}]`, "-k2,2 -k4,4nr -k5,5", 3, hit},
		{"prefixes", `key: [1]`, "-k1,1", 8, func(line []byte, random *rand.Rand) []byte {
			return strconv.AppendUint(append(line, prefix...), random.Uint64(), 36)
		}},
		{"equal-keys", `key: [1]`, "-k1,1", 8, func(line []byte, random *rand.Rand) []byte { return hit(append(line, "same\t"...), random) }},
	} {
		features = append(features, feature{"sort-" + s.name, "`sort`", "MB", tenfold(s.smallest), func(b bed, size int) trial {
			b.fill("in", size*megabyte, s.line)
			return b.job(fmt.Sprintf(`steps: [{name: lines, %s}, {name: sorted, from: [lines], shuffle: {by: Range, %s}, %s}]`, readIn, s.shuffle, writeOut),
				gnuSort+" "+s.keys+" -o floor/all in/*", sameBytes)
		}})
	}
	return features
}
