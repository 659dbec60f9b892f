#include "textflag.h"

// func prefetch(start *byte)
TEXT ·prefetch(SB), NOSPLIT, $0-8
	MOVQ       start+0(FP), AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	PREFETCHT0 128(AX)
	RET

// func prefetchEach(array unsafe.Pointer, elementBytes int, elements []int)
TEXT ·prefetchEach(SB), NOSPLIT, $0-40
	MOVQ array+0(FP), AX
	MOVQ elementBytes+8(FP), BX
	MOVQ elements_base+16(FP), SI
	MOVQ elements_len+24(FP), CX
	JMP  test

next:
	MOVQ       (SI), DX
	ADDQ       $8, SI
	IMULQ      BX, DX
	PREFETCHT0 (AX)(DX*1)

test:
	DECQ CX
	JGE  next
	RET
