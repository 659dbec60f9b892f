#include "textflag.h"

// func prefetch(start *byte)
TEXT ·prefetch(SB), NOSPLIT, $0-8
	MOVQ       start+0(FP), AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	PREFETCHT0 128(AX)
	RET
