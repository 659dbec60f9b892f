#include "textflag.h"

// func prefetch(start *byte)
TEXT ·prefetch(SB), NOSPLIT, $0-8
	MOVD start+0(FP), R0
	PRFM (R0), PLDL1KEEP
	PRFM 64(R0), PLDL1KEEP
	PRFM 128(R0), PLDL1KEEP
	RET

// func prefetchEach(array unsafe.Pointer, elementBytes int, elements []int)
TEXT ·prefetchEach(SB), NOSPLIT, $0-40
	MOVD array+0(FP), R0
	MOVD elementBytes+8(FP), R1
	MOVD elements_base+16(FP), R2
	MOVD elements_len+24(FP), R3
	B    test

next:
	MOVD.P 8(R2), R4
	MUL    R1, R4
	ADD    R0, R4
	PRFM   (R4), PLDL1KEEP

test:
	SUBS $1, R3
	BGE  next
	RET
