#include "textflag.h"

// func prefetch(start *byte)
TEXT ·prefetch(SB), NOSPLIT, $0-8
	MOVD start+0(FP), R0
	PRFM (R0), PLDL1KEEP
	PRFM 64(R0), PLDL1KEEP
	PRFM 128(R0), PLDL1KEEP
	RET
