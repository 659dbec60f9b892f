package jobfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/millrace-dev/millrace/internal/spelling"
)

// A form is the plain wording for one of the CRDs' regular expressions.
type form struct {
	// noun is what a value must be, and remedy completes "write ...".
	noun, remedy string
	// mend returns what the user has probably meant, if it can tell.
	mend func(written string) []string
}

const (
	quantityPattern = `^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$`
	timePattern     = `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]([01]\d|2[0-3]):[0-5]\d)$`
)

var (
	durationForm = form{"a duration", "a number and a unit of ms, s, m or h, such as 90s, 10m or 1h30m", mendDuration}
	timeForm     = form{"a date with a time and a zone", "one such as 2027-01-01T00:00:00Z or 2027-01-01T02:00:00+02:00", mendTime}
)

// forms has the wording for each pattern. A test fails if the CRDs have one that is not here.
var forms = map[string]form{
	quantityPattern: {"a quantity", "a size such as 64Mi or 2G, or a number of CPUs such as 2 or 500m", mendQuantity},
	timePattern:     timeForm,
	`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}(Z|[-+]([01]\d|2[0-3]):[0-5]\d)$`: {
		noun: "a time to the microsecond", remedy: "one such as 2027-01-01T00:00:00.000000Z"},
	`^((pvc|s3|gs|az)://|/|\$\()`: {"a path that Millrace can reach",
		"pvc://CLAIM/PATH, s3://BUCKET/PATH, gs://BUCKET/PATH, az://CONTAINER/PATH, or an absolute path on a volume", mendPath},
	`^[a-zA-Z0-9]([-_a-zA-Z0-9]*[a-zA-Z0-9])?$`: {
		noun: "a name for a step", remedy: "only letters, digits, - and _, with a letter or a digit at each end"},
	`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`: {
		noun: "a name for a Secret", remedy: "only small letters, digits, - and ., with a letter or a digit at each end"},
	`^[-._a-zA-Z0-9]+$`:                   {noun: "a name for a topic", remedy: "the name of one topic, with only letters, digits, -, _ and ."},
	`^(0(\.[0-9]+)?|1(\.0+)?)$`:           {noun: "a fraction from 0 to 1", remedy: `one such as "0.75", in quotes`},
	`^[1-9][0-9]{0,3}(\.[0-9]+)?$`:        {noun: "a number from 1 to 9999", remedy: `one such as "1.5", in quotes`},
	`^(100|[1-9]?[0-9](\.[0-9]{1,4})?)%$`: {noun: "a count or a percentage", remedy: "a whole number with no quotes, such as 3, or a share up to 100%, such as 0.5%"},
	`^[0-9a-f]{16}$`:                      {noun: "a digest", remedy: "16 hexadecimal digits"},
	// The last two are in the conditions of a status.
	`^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$`: {noun: "a reason", remedy: "one word such as CommandFailed"},
	`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$`: {
		noun: "a type of condition", remedy: "one word such as Complete"},
}

// formOf returns the form that a field's text must have, if any, and a test for it.
func formOf(schema *props) (f form, fits func(string) bool) {
	if isDuration(schema) {
		return durationForm, func(text string) bool { _, err := time.ParseDuration(text); return err == nil }
	}
	if schema.Pattern == "" {
		return form{}, nil
	}
	return forms[schema.Pattern], func(text string) bool {
		_, err := time.Parse(time.RFC3339, text)
		matches, _ := regexp.MatchString(schema.Pattern, text)
		return matches && (schema.Format != "date-time" || err == nil)
	}
}

func isDuration(schema *props) bool {
	return slices.ContainsFunc(schema.XValidations, func(rule apiextensionsv1.ValidationRule) bool { return strings.Contains(rule.Rule, "duration(self)") })
}

// refuse says why some text is not of the form. It suggests only what fits.
func (f form) refuse(text string, fits func(string) bool) string {
	remedy := f.remedy
	if f.mend != nil {
		if meant := slices.DeleteFunc(f.mend(text), func(guess string) bool { return !fits(guess) }); len(meant) > 0 {
			remedy = spelling.Either(meant)
		}
	}
	return fmt.Sprintf("%s is not %s; write %s", quote(text), f.noun, remedy)
}

var size = regexp.MustCompile(`(?i)^([0-9.]+) ?(?:([kmgtpe])(i?)(b?)|b|bytes)$`)

func mendQuantity(written string) []string {
	parts := size.FindStringSubmatch(written)
	if parts == nil {
		return nil
	}
	number, unit := parts[1], strings.ToUpper(parts[2])
	binary, decimal := number+unit+"i", number+strings.Replace(unit, "K", "k", 1)
	switch _, err := resource.ParseQuantity(number); {
	case err != nil:
		return nil
	case unit == "":
		return []string{number}
	case parts[3] != "":
		return []string{binary}
	case unit == "M" && parts[2]+parts[4] == "m": // A small m is a thousandth, as of a CPU.
		return []string{number + "m"}
	}
	return []string{binary, decimal}
}

var (
	durationPart = regexp.MustCompile(`([0-9.]+) ?([a-z]+) ?`)
	unitsByName  = map[time.Duration][]string{
		time.Millisecond:   {"ms", "msec", "millisecond", "milliseconds"},
		time.Second:        {"s", "sec", "secs", "second", "seconds"},
		time.Minute:        {"m", "min", "mins", "minute", "minutes"},
		time.Hour:          {"h", "hr", "hrs", "hour", "hours"},
		24 * time.Hour:     {"d", "day", "days"},
		7 * 24 * time.Hour: {"w", "week", "weeks"},
	}
	zeroUnits = strings.NewReplacer("h0m0s", "h", "m0s", "m")
)

func mendDuration(written string) []string {
	if _, err := strconv.ParseFloat(written, 64); err == nil {
		return []string{written + "s", written + "m", written + "h"}
	}
	// A capital M may be a month.
	text := strings.ToLower(written)
	if durationPart.ReplaceAllString(text, "") != "" || strings.HasSuffix(written, "M") {
		return nil
	}
	var total float64
	for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
		number, _ := strconv.ParseFloat(part[1], 64)
		before := total
		for unit, names := range unitsByName {
			if slices.Contains(names, part[2]) {
				total += number * float64(unit)
			}
		}
		if total == before {
			return nil
		}
	}
	if total == 0 || total >= 1<<63 {
		return nil
	}
	return []string{zeroUnits.Replace(time.Duration(total).String())}
}

func mendTime(written string) []string {
	text := strings.ToUpper(strings.Replace(written, " ", "T", 1))
	return []string{text, text + "Z", text + ":00Z", text + "T00:00:00Z"}
}

// otherSchemes maps what other tools call a store to Millrace's name for it.
var otherSchemes = map[string]string{"gcs": "gs", "s3a": "s3", "s3n": "s3", "azure": "az", "azblob": "az"}

func mendPath(written string) []string {
	scheme, rest, found := strings.Cut(written, "://")
	if scheme = strings.ToLower(scheme); !found {
		return nil
	} else if scheme == "file" {
		return []string{rest}
	} else if ours, known := otherSchemes[scheme]; known {
		scheme = ours
	}
	return []string{scheme + "://" + rest}
}

// quote shows the start of a user's text.
func quote(text string) string {
	const most = 80
	if len([]rune(text)) > most {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return strconv.Quote(text)
}
