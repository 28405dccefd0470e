//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Every load starts at or before the line feed that ends the data, and so stays
// within its padding: no value holds a line feed, and only a shape's last byte is one.

#define DATA_  SI  // the block
#define POS    DI  // offset of the next byte
#define STEP   R8
#define STEPS_END R9
#define ROW    R10 // the current row's cells
#define CELL   R11
#define LINE   R12 // offset of the current line
#define ROWS   R13
#define CLASSES R15
#define KIND   DX

#define QUOTES      Y8
#define BACKSLASHES Y9
#define CONTROLS    Y10
#define DIGIT_SHIFT Y11
#define DIGIT_LIMIT Y12

#define SPLAT(value, reg) \
	MOVL         $value, AX \
	VMOVD        AX, X0     \
	VPBROADCASTB X0, reg

// DIGITS counts into AX the digits at POS, up to 32. The shift moves '0' to the
// least signed byte, so that one comparison finds whatever is not a digit.
#define DIGITS \
	VPADDB    (DATA_)(POS*1), DIGIT_SHIFT, Y0 \
	VPCMPGTB  DIGIT_LIMIT, Y0, Y0             \
	VPMOVMSKB Y0, AX                          \
	TZCNTL    AX, AX

// func matchShapeAVX2(steps []step, data []byte, pos, end int, cells []cell, width int) (rows, next int)
TEXT ·matchShapeAVX2(SB), NOSPLIT, $16-112
	SPLAT(0x22, QUOTES)
	SPLAT(0x5c, BACKSLASHES)
	SPLAT(0x1f, CONTROLS)
	SPLAT(0x50, DIGIT_SHIFT)
	SPLAT(0x89, DIGIT_LIMIT)
	LEAQ   ·classes(SB), CLASSES
	MOVQ   data_base+24(FP), DATA_
	MOVQ   pos+48(FP), POS
	MOVQ   steps_len+8(FP), AX
	IMUL3Q $step__size, AX, STEPS_END
	ADDQ   steps_base+0(FP), STEPS_END
	MOVQ   cells_base+64(FP), ROW
	MOVQ   cells_len+72(FP), AX
	IMUL3Q $cell__size, AX, AX
	ADDQ   ROW, AX
	MOVQ   AX, cellsEnd-8(SP)
	MOVQ   width+88(FP), AX
	IMUL3Q $cell__size, AX, AX
	MOVQ   AX, rowSize-16(SP)
	XORQ   ROWS, ROWS

line:
	MOVQ POS, LINE
	CMPQ POS, end+56(FP)
	JGE  stop
	CMPQ ROW, cellsEnd-8(SP)
	JAE  stop
	MOVQ steps_base+0(FP), STEP

literal:
	VMOVDQU   (DATA_)(POS*1), Y0
	VPCMPEQB  step_literal(STEP), Y0, Y0
	VPMOVMSKB Y0, AX
	ANDNL     step_mask(STEP), AX, AX
	JNZ       stop
	MOVL      step_size(STEP), AX
	ADDQ      AX, POS
	MOVLQSX   step_slot(STEP), AX
	ADDQ      $step__size, STEP
	TESTQ     AX, AX
	JS        literalOnly
	LEAQ      (AX)(AX*2), AX
	LEAQ      (ROW)(AX*4), CELL
	MOVBLZX   (DATA_)(POS*1), BX
	CMPL      BX, $0x22
	JNE       unquoted
	INCQ      POS
	MOVL      POS, cell_start(CELL)
	MOVL      $const_kindText, KIND

characters:
	VMOVDQU   (DATA_)(POS*1), Y0
	VPCMPEQB  QUOTES, Y0, Y1
	VPCMPEQB  BACKSLASHES, Y0, Y2
	VPMINUB   CONTROLS, Y0, Y3
	VPCMPEQB  Y3, Y0, Y3
	VPOR      Y1, Y2, Y1
	VPOR      Y1, Y3, Y1
	VPMOVMSKB Y1, AX
	TZCNTL    AX, AX
	JCC       special
	ADDQ      $32, POS
	JMP       characters

special:
	ADDQ AX, POS
	CMPB (DATA_)(POS*1), $0x22
	JNE  escape
	MOVL POS, cell_end(CELL)
	MOVL KIND, cell_kind(CELL)
	INCQ POS
	JMP  literal

escape:
	CMPB    (DATA_)(POS*1), $0x5c
	JNE     stop
	MOVL    $const_kindEscaped, KIND
	MOVBLZX 1(DATA_)(POS*1), AX
	ADDQ    $2, POS
	TESTB   $const_classEscape, (CLASSES)(AX*1)
	JNZ     characters
	CMPL    AX, $0x75 // u
	JNE     stop
	MOVL    $4, CX

hex:
	MOVBLZX (DATA_)(POS*1), AX
	TESTB   $const_classHex, (CLASSES)(AX*1)
	JZ      stop
	INCQ    POS
	DECL    CX
	JNZ     hex
	JMP     characters

unquoted:
	MOVL POS, cell_start(CELL)
	MOVL $const_kindNumber, KIND
	LEAL -0x31(BX), AX
	CMPL AX, $8
	JA   unusual

integer:
	DIGITS
	ADDQ AX, POS

fraction:
	CMPB  (DATA_)(POS*1), $0x2e // .
	JNE   scalar
	INCQ  POS
	DIGITS
	TESTL AX, AX
	JZ    stop
	ADDQ  AX, POS

	// If the number goes on, the next literal fails to match.
scalar:
	MOVL POS, cell_end(CELL)
	MOVL KIND, cell_kind(CELL)
	JMP  literal

unusual:
	CMPL    BX, $0x2d // -
	JNE     zero
	INCQ    POS
	MOVBLZX (DATA_)(POS*1), BX
	LEAL    -0x31(BX), AX
	CMPL    AX, $8
	JBE     integer
	CMPL    BX, $0x30
	JNE     stop

zero:
	CMPL BX, $0x30
	JNE  keyword
	INCQ POS
	JMP  fraction

keyword:
	MOVL (DATA_)(POS*1), AX
	ADDQ $4, POS
	MOVL $const_kindNull, KIND
	CMPL AX, $0x6c6c756e // null
	JEQ  scalar
	MOVL $const_kindBool, KIND
	CMPL AX, $0x65757274 // true
	JEQ  scalar
	CMPL AX, $0x736c6166 // fals
	JNE  stop
	CMPB (DATA_)(POS*1), $0x65 // e
	JNE  stop
	INCQ POS
	JMP  scalar

literalOnly:
	CMPQ STEP, STEPS_END
	JB   literal
	LEAL -1(POS), AX
	MOVL LINE, (const_recordSlot*cell__size+cell_start)(ROW)
	MOVL AX, (const_recordSlot*cell__size+cell_end)(ROW)
	ADDQ rowSize-16(SP), ROW
	INCQ ROWS
	JMP  line

stop:
	MOVQ ROWS, rows+96(FP)
	MOVQ LINE, next+104(FP)
	VZEROUPPER
	RET
