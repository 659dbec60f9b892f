package v1alpha1

import (
	"fmt"
	"strconv"
)

// NewHash spells a hash.
func NewHash(value uint64) Hash { return Hash(fmt.Sprintf("%016x", value)) }

// Uint64 undoes NewHash. The schema admits no other spelling; an unset Hash is 0.
func (h Hash) Uint64() uint64 {
	value, _ := strconv.ParseUint(string(h), 16, 64)
	return value
}
