package shuffle

import (
	"sync"
	"unsafe"
)

// An entry stands for a record while sorting, so that most comparisons touch no record.
type entry struct {
	prefix       uint64
	page, offset uint32
}

const (
	entryBytes = int(unsafe.Sizeof(entry{}))
	// Lists of at least longList entries are kept for the next sorter. Growing one anew for each task costs more
	// in page faults and garbage collection than sorting it does.
	longList = 1 << 16
)

var longLists sync.Pool

// newList returns an empty list with room for at least this many entries.
func (b Budget) newList(room int) []entry {
	if room < longList || b.Memory < minSlabBudget {
		return make([]entry, 0, room)
	}
	if kept, ok := longLists.Get().(*[]entry); ok && cap(*kept) >= room && b.affords(*kept) {
		return (*kept)[:0]
	}
	list := make([]entry, room)
	preferHugePages(list)
	return list[:0]
}

// affords reports whether a list is a small part of the budget, as it must be if a sorter may not fill it.
func (b Budget) affords(list []entry) bool { return int64(cap(list)*entryBytes) <= b.Memory/8 }

// freeList takes a list that is no longer used.
func (b Budget) freeList(list []entry) {
	if cap(list) >= longList && b.affords(list) {
		longLists.Put(&list)
	}
}
