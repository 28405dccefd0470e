//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SPLAT(value, reg) \
	MOVL         $value, AX \
	VMOVD        AX, X0     \
	VPBROADCASTD X0, reg

// From n on, this is the shuffle that moves a vector's first n bytes to its end, after zeros.
DATA rightAligners<>+0(SB)/8, $-1
DATA rightAligners<>+8(SB)/8, $-1
DATA rightAligners<>+16(SB)/8, $0x0706050403020100
DATA rightAligners<>+24(SB)/8, $0x0f0e0d0c0b0a0908
GLOBL rightAligners<>(SB), RODATA|NOPTR, $32

// func integersAVX2(out []int64, data []byte, cells []cell, width int, limit uint64) int
TEXT ·integersAVX2(SB), NOSPLIT, $0-96
	SPLAT(0x30303030, X8)
	SPLAT(0x76767676, X9)
	SPLAT(0x010a010a, X10) // the weights of two digits,
	SPLAT(0x00010064, X11) // of two pairs,
	SPLAT(0x00012710, X12) // and of two fours
	MOVQ   out_base+0(FP), DI
	MOVQ   out_len+8(FP), R8
	MOVQ   data_base+24(FP), SI
	MOVQ   cells_base+48(FP), R9
	MOVQ   width+72(FP), R10
	IMUL3Q $cell__size, R10, R10
	MOVQ   limit+80(FP), R11
	LEAQ   rightAligners<>(SB), R12
	XORQ   BX, BX
	JMP    more

next:
	CMPL cell_kind(R9), $const_kindNull
	JEQ  stop
	MOVL cell_start(R9), AX
	MOVL cell_end(R9), CX

	// DX is 1 after a minus sign, and CX is one less than the number of digits.
	XORL  DX, DX
	CMPB  (SI)(AX*1), $'-'
	SETEQ DX
	ADDL  DX, AX
	SUBL  AX, CX
	DECL  CX
	CMPL  CX, $16
	JAE   stop

	VPXOR     (SI)(AX*1), X8, X0
	VPSHUFB   1(R12)(CX*1), X0, X0
	VPADDUSB  X9, X0, X1           // sets the top bit of whatever is over 9
	VPMOVMSKB X1, AX
	TESTL     AX, AX
	JNZ       stop

	VPMADDUBSW X10, X0, X0
	VPMADDWD   X11, X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   X12, X0, X0
	VMOVQ      X0, AX
	MOVL       AX, CX
	SHRQ       $32, AX
	IMUL3Q     $100000000, CX, CX
	ADDQ       CX, AX
	CMPQ       AX, R11
	JA         stop
	NEGQ       DX
	XORQ       DX, AX
	SUBQ       DX, AX
	MOVQ       AX, (DI)(BX*8)
	ADDQ       R10, R9
	INCQ       BX

more:
	CMPQ BX, R8
	JB   next

stop:
	MOVQ BX, ret+88(FP)
	RET
