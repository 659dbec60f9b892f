#include "textflag.h"

// UNMARKED sets a bit of a register for each of 32 bytes that is no mark. Y0 gives the high halves that go with a
// byte's low half, or none for a byte that is not ASCII. Y1 gives the bit of its own high half.
#define UNMARKED(offset, into) \
	VMOVDQU   offset(SI), Y4 \
	VPSRLW    $4, Y4, Y5     \
	VPAND     Y2, Y5, Y5     \
	VPSHUFB   Y4, Y0, Y4     \
	VPSHUFB   Y5, Y1, Y5     \
	VPAND     Y4, Y5, Y4     \
	VPCMPEQB  Y3, Y4, Y4     \
	VPMOVMSKB Y4, into

// TAKE stores the offset of the lowest mark in AX, and clears that. With no mark left, what it stores is never read.
#define TAKE(slot) \
	TZCNTQ AX, BX \
	ADDQ   R8, BX \
	MOVW   BX, (2*slot)(R9) \
	BLSRQ  AX, AX

#define TAKE4(first) TAKE(first); TAKE((first+1)); TAKE((first+2)); TAKE((first+3))

// func findInBlocks(found *uint16, text *byte, blocks int, byLowHalf *[16]uint8) int
TEXT ·findInBlocks(SB), NOSPLIT, $0-40
	MOVQ           found+0(FP), DI
	MOVQ           text+8(FP), SI
	MOVQ           blocks+16(FP), CX
	MOVQ           byLowHalf+24(FP), AX
	VBROADCASTI128 (AX), Y0
	MOVQ           $0x8040201008040201, AX
	VMOVQ          AX, X1
	VPBROADCASTQ   X1, Y1
	MOVQ           $0x0f, AX
	VMOVQ          AX, X2
	VPBROADCASTB   X2, Y2
	VPXOR          Y3, Y3, Y3
	XORQ           R8, R8                  // the block's offset

block:
	UNMARKED(0, AX)
	UNMARKED(32, BX)
	SHLQ    $32, BX
	ORQ     BX, AX
	NOTQ    AX
	POPCNTQ AX, DX
	MOVQ    DI, R9
	LEAQ    (DI)(DX*2), DI

	// Twelve marks are taken at once, since a branch for each would often be guessed wrong.
twelve:
	TAKE4(0)
	TAKE4(4)
	TAKE4(8)
	ADDQ  $24, R9
	TESTQ AX, AX
	JNZ   twelve

	ADDQ $64, SI
	ADDQ $64, R8
	DECQ CX
	JNZ  block

	VZEROUPPER
	SUBQ found+0(FP), DI
	SHRQ $1, DI
	MOVQ DI, ret+32(FP)
	RET
