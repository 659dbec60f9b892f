package planner

import "testing"

func TestFaultsAreNamed(t *testing.T) {
	const (
		lines = "{name: l, count: 1}, "
		files = "{name: f, count: 1, script: x, output: Files}, "
	)
	read := func(fields string) string { return "{name: a, read: {paths: [/in], " + fields + "}}" }
	shuffle := func(fields string) string { return lines + "{name: a, from: [l], shuffle: {" + fields + "}}" }
	join := func(fields string) string {
		return lines + "{name: j, count: 1}, {name: a, from: [l], join: [j], script: x, shuffle: {" + fields + "}}"
	}
	const keyOfFiles = "step a: the key of a file of f is the whole first part of its path, and cannot be cut into fields; " +
		"have that step put each file in a folder named after its key"
	for _, test := range []struct{ steps, want string }{
		{lines + lines, "step l is defined twice"},
		{"{name: a, from: [b]}", "step a: from names the unknown step b; add a step of that name"},
		{"{name: a, count: 1, after: [b]}", "step a: after names the unknown step b; add a step of that name"},
		{lines + "{name: a, count: 1, broadcast: [l, l]}", "step a: broadcast names l twice"},
		{"{name: a, from: [b]}, {name: b, from: [c]}, {name: c, count: 1, after: [b]}", "step b is in a cycle: b needs c needs b"},
		{"{name: a, count: 1, broadcast: [a]}", "step a is in a cycle: a needs a"},

		{"{name: a, count: 1, podTemplate: {spec: {containers: [{name: task, args: [x]}]}}}",
			"step a: the template's task container sets command or args; use the step's command"},
		{"{name: a, count: 1, resident: true}", "step a: is resident, but has no command or script"},
		{"{name: a, count: 1, resident: true, script: x, successExitCodes: [1]}",
			"step a: successExitCodes does not apply to a resident command, which succeeds by answering ok"},
		{`{name: a, count: 1, resident: true, command: [x, "$$(MILLRACE_KEY)", "-i=$(MILLRACE_ITEM)"]}`,
			`step a: a resident command outlives its tasks, so it has no $(MILLRACE_ITEM); read "item" from each task's line of JSON`},
		{"{name: a, count: 1, fatalExitCodes: [0]}", "step a: exit code 0 is both a success and fatal"},
		{"{name: a, count: 1, successExitCodes: [1, 3], fatalExitCodes: [0, 3]}", "step a: exit code 3 is both a success and fatal"},

		{"{name: a, read: {paths: [/in/../x]}}", `step a: read: path "/in/../x" may not contain ".."`},
		{`{name: a, read: {paths: ["/in/["]}}`, `step a: read: path "/in/[": "[" is not a valid pattern; write \ before a character to match it as it is`},
		{read("splitSize: 0"), "step a: read.splitSize is 0, which is less than a byte"},
		{read("splitSize: 128m"), "step a: read.splitSize is 128m, which is less than a byte"},
		{read("splitSize: 1Mi, format: Bytes"), "step a: read.splitSize does not apply to format Bytes, which gives each task one file"},
		{read("delimiter: ';'"), "step a: read.delimiter needs format CSV"},
		{read(`delimiter: '"', format: CSV`), "step a: read.delimiter cannot be a quote or a line end"},
		{read("skipHeader: true, format: Paths"), "step a: read.skipHeader needs format Lines or CSV"},

		{shuffle("by: Single, partitions: 2"), "step a: shuffle.partitions does not apply to Single"},
		{shuffle("by: RoundRobin, key: [2]"), "step a: shuffle.key does not apply to RoundRobin"},
		{shuffle("by: Each, sortBy: [{field: 1}]"), "step a: shuffle.sortBy does not apply to Each"},
		{shuffle("by: Range, unsorted: true"), "step a: shuffle.unsorted needs by: Hash and no sortBy"},
		{shuffle(`separator: "\n"`), "step a: shuffle.separator cannot hold a newline"},
		{shuffle(`separator: '\t'`), `step a: shuffle.separator is a backslash and a t; for a tab, leave it out or write "\t" in double quotes`},

		{join("key: [2], joinKeys: {j: [1], l: [2]}"), `step a: shuffle.joinKeys names "l", which is not in join; the steps in from have shuffle.key`},
		{shuffle("joinKeys: {nobody: [1]}"), `step a: shuffle.joinKeys names "nobody", which is not in join; the steps in from have shuffle.key`},
		{join("key: [2, 3], joinKeys: {j: [1]}"), "step a: shuffle.joinKeys.j has length 1 and the key length 2, so no two keys could be equal"},
		{join("joinKeys: {j: [1, 2]}"), "step a: shuffle.joinKeys.j has length 2 and the key length 1, so no two keys could be equal"},
		{files + "{name: a, from: [f], shuffle: {key: [2]}}", keyOfFiles},
		{files + "{name: a, from: [f], shuffle: {key: [1], separator: _}}", keyOfFiles},
		{lines + files + "{name: a, from: [l], join: [f], shuffle: {joinKeys: {f: [2]}}, script: x}", keyOfFiles},

		{files + "{name: a, from: [f], broadcast: [f], script: x}", "step a: takes f in two ways, which would both be $MILLRACE_INPUTS/f"},
		{lines + files + "{name: a, from: [l, f], shuffle: {}, script: x}", "step a: from mixes steps that give Files with steps that give Lines"},
		{lines + "{name: a, count: 1, broadcast: [l]}", "step a: has join or broadcast, but no command or script to read them"},
		{"{name: a, count: 1, output: Files}", "step a: has output: Files, but no command or script to leave any"},
		{files + "{name: a, from: [f], collect: true}", "step a: collect needs output: Lines"},
		{files + "{name: a, from: [f], keepOutput: true}", "step a: keepOutput needs output: Lines; use write for files"},
		{"{name: a, count: 1, keepOutput: true, collect: true}",
			"step a: has both collect and keepOutput; choose collect for up to 256 KiB of text, and keepOutput for more"},
		{"{name: a, count: 1, keepOutput: true, cache: {}}",
			"step a: has both cache and keepOutput, but a cache may expire first; add a step with from: [a] and keepOutput"},
		{files + "{name: a, from: [f], write: {path: 'pvc://d/o', compression: Gzip}}",
			"step a: write.compression needs output: Lines; files are published as they are"},

		{"{name: a, count: 1, write: {path: 'pvc://A/o'}}", `step a: write: path "pvc://A/o": "A" is not a valid claim name`},
		{"{name: a, count: 1, write: {path: /out}}",
			"step a: write.path /out is not on a volume that outlives the pod; mount one in podTemplate, or use pvc://CLAIM/PATH"},
		{"{name: a, count: 1, write: {path: 'pvc://d/o'}}, {name: b, count: 1, write: {path: 'pvc://d/o/b'}}",
			"step a: write.path pvc://d/o overlaps pvc://d/o/b, which step b writes"},
		{"{name: a, read: {paths: ['pvc://d/o/*']}}, {name: b, count: 1, write: {path: 'pvc://d/o'}}",
			"step b: writes pvc://d/o, under which step a reads pvc://d/o/*"},
	} {
		wantFault(t, "{image: i, steps: ["+test.steps+"]}", test.want)
	}
	wantFault(t, "steps: [{name: a, count: 1, script: x}]", "step a: has no image; set image on the step or on the Job")
	wantFault(t, "{retry: {maxMemory: 1Gi}, steps: ["+lines+"]}", "retry.maxMemory has nothing to double: no step sets resources.limits.memory")
	wantFault(t, "{retry: {maxMemory: 512m}, resources: {limits: {memory: 64Mi}}, steps: ["+lines+"]}",
		"retry.maxMemory is 512m, which is less than step l starts with")
}

func wantFault(t *testing.T, spec, want string) {
	t.Helper()
	if _, err := Plan(parse(t, spec)); err == nil || err.Error() != want {
		t.Errorf("%s\n got: %v\nwant: %s", spec, err, want)
	}
}
