package v1alpha1

import (
	"fmt"
	"strconv"
)

// NewHash formats a value as a Hash.
func NewHash(value uint64) Hash { return Hash(fmt.Sprintf("%016x", value)) }

// Uint64 undoes NewHash. An unset Hash gives 0, and the schema admits no other invalid one.
func (h Hash) Uint64() uint64 {
	value, _ := strconv.ParseUint(string(h), 16, 64)
	return value
}
