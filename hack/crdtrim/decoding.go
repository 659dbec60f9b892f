package main

import (
	"fmt"
	"math"
	"strings"
)

const (
	// anyExponent is how controller-gen's pattern for a quantity spells the exponent.
	anyExponent   = `[eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))`
	smallExponent = `[eE](\+|-)?[0-9]{1,2}`

	maxQuantityLength = 64

	// timePattern takes the pattern of the fraction. The API server checks the ranges of the other numbers.
	timePattern = `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d%s(Z|[-+]([01]\d|2[0-3]):[0-5]\d)$`
)

// keepDecodable refuses values that the API server would store but no client could decode: an integer that overflows
// its field, a time such as 2027-01-01t00:00:00z, and a quantity such as 1e99999999999, which takes for ever to parse.
// One such object would make every list of its kind fail, and so stop the operator for all namespaces.
func keepDecodable(name string, s *schema) {
	isInt32 := s.Format == "int32" || (s.XIntOrString && !strings.Contains(s.Pattern, anyExponent))
	if isInt32 && s.Maximum == nil {
		s.Maximum = new(float64(math.MaxInt32))
	}
	if isInt32 && s.Minimum == nil {
		s.Minimum = new(float64(math.MinInt32))
	}
	switch {
	case s.Format == "date-time" && name == "started": // It is a MicroTime.
		s.Pattern = fmt.Sprintf(timePattern, `\.\d{6}`)
	case s.Format == "date-time":
		s.Pattern = fmt.Sprintf(timePattern, `(\.\d+)?`)
	}
	if strings.Contains(s.Pattern, anyExponent) {
		s.Pattern, s.MaxLength = strings.Replace(s.Pattern, anyExponent, smallExponent, 1), new(int64(maxQuantityLength))
	}
	eachChild(s, keepDecodable)
}
