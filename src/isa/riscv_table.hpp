// Every RISC-V instruction that Cairn knows, once ("The RISC-V Instruction Set Manual", volume I,
// "Instruction Set Listings"). A row is X(op, name, operands, fixed bits, width, kind, bytes).
//
// `operands` has a letter for each operand, in written order. Every bit outside their fields is
// fixed, so the letters alone give the encoder, the decoder, the text and the registers used.
//
//   d s t    integer rd, rs1, rs2        j  12-bit signed number     p  branch target
//   D S T R  float rd, rs1, rs2, rs3     u  20-bit upper number      a  jump target
//   o        offset(rs1) of a load       >  shift by up to XLEN-1    E  CSR
//   q        offset(rs1) of a store      <  shift by up to 31        Z  5-bit number, in rs1's
//   place A        (rs1), with .aq and .rl     F  a fence's two sets m        rounding mode M  the
//   same, where the result is always exact
//
// `width` is 64 for an instruction that only RV64 has. `bytes` is the size of a memory access.
#pragma once

// clang-format off
#define CAIRN_RISCV_INSTRUCTIONS(X) \
  X(lui,       "lui",       "du",    0x00000037, 32, other,  0) \
  X(auipc,     "auipc",     "du",    0x00000017, 32, other,  0) \
  X(jal,       "jal",       "da",    0x0000006f, 32, jump,   0) \
  X(jalr,      "jalr",      "do",    0x00000067, 32, jump,   0) \
  X(beq,       "beq",       "stp",   0x00000063, 32, branch, 0) \
  X(bne,       "bne",       "stp",   0x00001063, 32, branch, 0) \
  X(blt,       "blt",       "stp",   0x00004063, 32, branch, 0) \
  X(bge,       "bge",       "stp",   0x00005063, 32, branch, 0) \
  X(bltu,      "bltu",      "stp",   0x00006063, 32, branch, 0) \
  X(bgeu,      "bgeu",      "stp",   0x00007063, 32, branch, 0) \
  X(lb,        "lb",        "do",    0x00000003, 32, load,   1) \
  X(lh,        "lh",        "do",    0x00001003, 32, load,   2) \
  X(lw,        "lw",        "do",    0x00002003, 32, load,   4) \
  X(ld,        "ld",        "do",    0x00003003, 64, load,   8) \
  X(lbu,       "lbu",       "do",    0x00004003, 32, load,   1) \
  X(lhu,       "lhu",       "do",    0x00005003, 32, load,   2) \
  X(lwu,       "lwu",       "do",    0x00006003, 64, load,   4) \
  X(sb,        "sb",        "tq",    0x00000023, 32, store,  1) \
  X(sh,        "sh",        "tq",    0x00001023, 32, store,  2) \
  X(sw,        "sw",        "tq",    0x00002023, 32, store,  4) \
  X(sd,        "sd",        "tq",    0x00003023, 64, store,  8) \
  X(addi,      "addi",      "dsj",   0x00000013, 32, other,  0) \
  X(slti,      "slti",      "dsj",   0x00002013, 32, other,  0) \
  X(sltiu,     "sltiu",     "dsj",   0x00003013, 32, other,  0) \
  X(xori,      "xori",      "dsj",   0x00004013, 32, other,  0) \
  X(ori,       "ori",       "dsj",   0x00006013, 32, other,  0) \
  X(andi,      "andi",      "dsj",   0x00007013, 32, other,  0) \
  X(slli,      "slli",      "ds>",   0x00001013, 32, other,  0) \
  X(srli,      "srli",      "ds>",   0x00005013, 32, other,  0) \
  X(srai,      "srai",      "ds>",   0x40005013, 32, other,  0) \
  X(add,       "add",       "dst",   0x00000033, 32, other,  0) \
  X(sub,       "sub",       "dst",   0x40000033, 32, other,  0) \
  X(sll,       "sll",       "dst",   0x00001033, 32, other,  0) \
  X(slt,       "slt",       "dst",   0x00002033, 32, other,  0) \
  X(sltu,      "sltu",      "dst",   0x00003033, 32, other,  0) \
  X(xor_,      "xor",       "dst",   0x00004033, 32, other,  0) \
  X(srl,       "srl",       "dst",   0x00005033, 32, other,  0) \
  X(sra,       "sra",       "dst",   0x40005033, 32, other,  0) \
  X(or_,       "or",        "dst",   0x00006033, 32, other,  0) \
  X(and_,      "and",       "dst",   0x00007033, 32, other,  0) \
  X(addiw,     "addiw",     "dsj",   0x0000001b, 64, other,  0) \
  X(slliw,     "slliw",     "ds<",   0x0000101b, 64, other,  0) \
  X(srliw,     "srliw",     "ds<",   0x0000501b, 64, other,  0) \
  X(sraiw,     "sraiw",     "ds<",   0x4000501b, 64, other,  0) \
  X(addw,      "addw",      "dst",   0x0000003b, 64, other,  0) \
  X(subw,      "subw",      "dst",   0x4000003b, 64, other,  0) \
  X(sllw,      "sllw",      "dst",   0x0000103b, 64, other,  0) \
  X(srlw,      "srlw",      "dst",   0x0000503b, 64, other,  0) \
  X(sraw,      "sraw",      "dst",   0x4000503b, 64, other,  0) \
  X(fence_tso, "fence.tso", "",      0x8330000f, 32, other,  0) \
  X(fence,     "fence",     "F",     0x0000000f, 32, other,  0) \
  X(fence_i,   "fence.i",   "",      0x0000100f, 32, other,  0) \
  X(ecall,     "ecall",     "",      0x00000073, 32, system, 0) \
  X(ebreak,    "ebreak",    "",      0x00100073, 32, system, 0) \
  X(uret,      "uret",      "",      0x00200073, 32, system, 0) \
  X(wfi,       "wfi",       "",      0x10500073, 32, system, 0) \
  X(csrrw,     "csrrw",     "dEs",   0x00001073, 32, system, 0) \
  X(csrrs,     "csrrs",     "dEs",   0x00002073, 32, system, 0) \
  X(csrrc,     "csrrc",     "dEs",   0x00003073, 32, system, 0) \
  X(csrrwi,    "csrrwi",    "dEZ",   0x00005073, 32, system, 0) \
  X(csrrsi,    "csrrsi",    "dEZ",   0x00006073, 32, system, 0) \
  X(csrrci,    "csrrci",    "dEZ",   0x00007073, 32, system, 0) \
  X(mul,       "mul",       "dst",   0x02000033, 32, other,  0) \
  X(mulh,      "mulh",      "dst",   0x02001033, 32, other,  0) \
  X(mulhsu,    "mulhsu",    "dst",   0x02002033, 32, other,  0) \
  X(mulhu,     "mulhu",     "dst",   0x02003033, 32, other,  0) \
  X(div,       "div",       "dst",   0x02004033, 32, other,  0) \
  X(divu,      "divu",      "dst",   0x02005033, 32, other,  0) \
  X(rem,       "rem",       "dst",   0x02006033, 32, other,  0) \
  X(remu,      "remu",      "dst",   0x02007033, 32, other,  0) \
  X(mulw,      "mulw",      "dst",   0x0200003b, 64, other,  0) \
  X(divw,      "divw",      "dst",   0x0200403b, 64, other,  0) \
  X(divuw,     "divuw",     "dst",   0x0200503b, 64, other,  0) \
  X(remw,      "remw",      "dst",   0x0200603b, 64, other,  0) \
  X(remuw,     "remuw",     "dst",   0x0200703b, 64, other,  0) \
  X(lr_w,      "lr.w",      "dA",    0x1000202f, 32, load,   4) \
  X(sc_w,      "sc.w",      "dtA",   0x1800202f, 32, atomic, 4) \
  X(amoswap_w, "amoswap.w", "dtA",   0x0800202f, 32, atomic, 4) \
  X(amoadd_w,  "amoadd.w",  "dtA",   0x0000202f, 32, atomic, 4) \
  X(amoxor_w,  "amoxor.w",  "dtA",   0x2000202f, 32, atomic, 4) \
  X(amoand_w,  "amoand.w",  "dtA",   0x6000202f, 32, atomic, 4) \
  X(amoor_w,   "amoor.w",   "dtA",   0x4000202f, 32, atomic, 4) \
  X(amomin_w,  "amomin.w",  "dtA",   0x8000202f, 32, atomic, 4) \
  X(amomax_w,  "amomax.w",  "dtA",   0xa000202f, 32, atomic, 4) \
  X(amominu_w, "amominu.w", "dtA",   0xc000202f, 32, atomic, 4) \
  X(amomaxu_w, "amomaxu.w", "dtA",   0xe000202f, 32, atomic, 4) \
  X(lr_d,      "lr.d",      "dA",    0x1000302f, 64, load,   8) \
  X(sc_d,      "sc.d",      "dtA",   0x1800302f, 64, atomic, 8) \
  X(amoswap_d, "amoswap.d", "dtA",   0x0800302f, 64, atomic, 8) \
  X(amoadd_d,  "amoadd.d",  "dtA",   0x0000302f, 64, atomic, 8) \
  X(amoxor_d,  "amoxor.d",  "dtA",   0x2000302f, 64, atomic, 8) \
  X(amoand_d,  "amoand.d",  "dtA",   0x6000302f, 64, atomic, 8) \
  X(amoor_d,   "amoor.d",   "dtA",   0x4000302f, 64, atomic, 8) \
  X(amomin_d,  "amomin.d",  "dtA",   0x8000302f, 64, atomic, 8) \
  X(amomax_d,  "amomax.d",  "dtA",   0xa000302f, 64, atomic, 8) \
  X(amominu_d, "amominu.d", "dtA",   0xc000302f, 64, atomic, 8) \
  X(amomaxu_d, "amomaxu.d", "dtA",   0xe000302f, 64, atomic, 8) \
  X(flw,       "flw",       "Do",    0x00002007, 32, load,   4) \
  X(fsw,       "fsw",       "Tq",    0x00002027, 32, store,  4) \
  X(fmadd_s,   "fmadd.s",   "DSTRm", 0x00000043, 32, other,  0) \
  X(fmsub_s,   "fmsub.s",   "DSTRm", 0x00000047, 32, other,  0) \
  X(fnmsub_s,  "fnmsub.s",  "DSTRm", 0x0000004b, 32, other,  0) \
  X(fnmadd_s,  "fnmadd.s",  "DSTRm", 0x0000004f, 32, other,  0) \
  X(fadd_s,    "fadd.s",    "DSTm",  0x00000053, 32, other,  0) \
  X(fsub_s,    "fsub.s",    "DSTm",  0x08000053, 32, other,  0) \
  X(fmul_s,    "fmul.s",    "DSTm",  0x10000053, 32, other,  0) \
  X(fdiv_s,    "fdiv.s",    "DSTm",  0x18000053, 32, other,  0) \
  X(fsqrt_s,   "fsqrt.s",   "DSm",   0x58000053, 32, other,  0) \
  X(fsgnj_s,   "fsgnj.s",   "DST",   0x20000053, 32, other,  0) \
  X(fsgnjn_s,  "fsgnjn.s",  "DST",   0x20001053, 32, other,  0) \
  X(fsgnjx_s,  "fsgnjx.s",  "DST",   0x20002053, 32, other,  0) \
  X(fmin_s,    "fmin.s",    "DST",   0x28000053, 32, other,  0) \
  X(fmax_s,    "fmax.s",    "DST",   0x28001053, 32, other,  0) \
  X(fle_s,     "fle.s",     "dST",   0xa0000053, 32, other,  0) \
  X(flt_s,     "flt.s",     "dST",   0xa0001053, 32, other,  0) \
  X(feq_s,     "feq.s",     "dST",   0xa0002053, 32, other,  0) \
  X(fclass_s,  "fclass.s",  "dS",    0xe0001053, 32, other,  0) \
  X(fcvt_w_s,  "fcvt.w.s",  "dSm",   0xc0000053, 32, other,  0) \
  X(fcvt_wu_s, "fcvt.wu.s", "dSm",   0xc0100053, 32, other,  0) \
  X(fcvt_l_s,  "fcvt.l.s",  "dSm",   0xc0200053, 64, other,  0) \
  X(fcvt_lu_s, "fcvt.lu.s", "dSm",   0xc0300053, 64, other,  0) \
  X(fcvt_s_w,  "fcvt.s.w",  "Dsm",   0xd0000053, 32, other,  0) \
  X(fcvt_s_wu, "fcvt.s.wu", "Dsm",   0xd0100053, 32, other,  0) \
  X(fcvt_s_l,  "fcvt.s.l",  "Dsm",   0xd0200053, 64, other,  0) \
  X(fcvt_s_lu, "fcvt.s.lu", "Dsm",   0xd0300053, 64, other,  0) \
  X(fmv_x_w,   "fmv.x.w",   "dS",    0xe0000053, 32, other,  0) \
  X(fmv_w_x,   "fmv.w.x",   "Ds",    0xf0000053, 32, other,  0) \
  X(fld,       "fld",       "Do",    0x00003007, 32, load,   8) \
  X(fsd,       "fsd",       "Tq",    0x00003027, 32, store,  8) \
  X(fmadd_d,   "fmadd.d",   "DSTRm", 0x02000043, 32, other,  0) \
  X(fmsub_d,   "fmsub.d",   "DSTRm", 0x02000047, 32, other,  0) \
  X(fnmsub_d,  "fnmsub.d",  "DSTRm", 0x0200004b, 32, other,  0) \
  X(fnmadd_d,  "fnmadd.d",  "DSTRm", 0x0200004f, 32, other,  0) \
  X(fadd_d,    "fadd.d",    "DSTm",  0x02000053, 32, other,  0) \
  X(fsub_d,    "fsub.d",    "DSTm",  0x0a000053, 32, other,  0) \
  X(fmul_d,    "fmul.d",    "DSTm",  0x12000053, 32, other,  0) \
  X(fdiv_d,    "fdiv.d",    "DSTm",  0x1a000053, 32, other,  0) \
  X(fsqrt_d,   "fsqrt.d",   "DSm",   0x5a000053, 32, other,  0) \
  X(fsgnj_d,   "fsgnj.d",   "DST",   0x22000053, 32, other,  0) \
  X(fsgnjn_d,  "fsgnjn.d",  "DST",   0x22001053, 32, other,  0) \
  X(fsgnjx_d,  "fsgnjx.d",  "DST",   0x22002053, 32, other,  0) \
  X(fmin_d,    "fmin.d",    "DST",   0x2a000053, 32, other,  0) \
  X(fmax_d,    "fmax.d",    "DST",   0x2a001053, 32, other,  0) \
  X(fle_d,     "fle.d",     "dST",   0xa2000053, 32, other,  0) \
  X(flt_d,     "flt.d",     "dST",   0xa2001053, 32, other,  0) \
  X(feq_d,     "feq.d",     "dST",   0xa2002053, 32, other,  0) \
  X(fclass_d,  "fclass.d",  "dS",    0xe2001053, 32, other,  0) \
  X(fcvt_w_d,  "fcvt.w.d",  "dSm",   0xc2000053, 32, other,  0) \
  X(fcvt_wu_d, "fcvt.wu.d", "dSm",   0xc2100053, 32, other,  0) \
  X(fcvt_l_d,  "fcvt.l.d",  "dSm",   0xc2200053, 64, other,  0) \
  X(fcvt_lu_d, "fcvt.lu.d", "dSm",   0xc2300053, 64, other,  0) \
  X(fcvt_d_w,  "fcvt.d.w",  "DsM",   0xd2000053, 32, other,  0) \
  X(fcvt_d_wu, "fcvt.d.wu", "DsM",   0xd2100053, 32, other,  0) \
  X(fcvt_d_l,  "fcvt.d.l",  "Dsm",   0xd2200053, 64, other,  0) \
  X(fcvt_d_lu, "fcvt.d.lu", "Dsm",   0xd2300053, 64, other,  0) \
  X(fmv_x_d,   "fmv.x.d",   "dS",    0xe2000053, 64, other,  0) \
  X(fmv_d_x,   "fmv.d.x",   "Ds",    0xf2000053, 64, other,  0) \
  X(fcvt_s_d,  "fcvt.s.d",  "DSm",   0x40100053, 32, other,  0) \
  X(fcvt_d_s,  "fcvt.d.s",  "DSM",   0x42000053, 32, other,  0)
// clang-format on
