/*
 * Operands are decoded only where the encoding can name rsp or rbp: that halves the time to plan
 * a large library. The refusals follow arch/x86/kernel/uprobes.c, and add the instructions that
 * released kernels accept but run wrongly.
 */
#include "binary/x86_64/insn.h"

#include <Zydis/Zydis.h>

#define SEGMENT_OVERRIDES (1ULL << 0x26 | 1ULL << 0x2e | 1ULL << 0x36 | 1ULL << 0x3e)
#define REPEATS (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)

struct decoded {
	ZydisDecoder decoder;
	ZydisDecoderContext context;
	ZydisDecodedInstruction raw;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(struct decoded *d, const uint8_t *bytes, size_t size)
{
	ZydisDecoderInit(&d->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeInstruction(&d->decoder, &d->context, bytes, size, &d->raw));
}

static uint16_t written_registers(struct decoded *d)
{
	uint16_t written = 0;

	if (!ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&d->decoder, &d->context, &d->raw, d->operands,
						     d->raw.operand_count)))
		return d->raw.operand_count ? UINT16_MAX : 0;
	for (unsigned i = 0; i < d->raw.operand_count; i++) {
		const ZydisDecodedOperand *operand = &d->operands[i];

		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
								       operand->reg.value);
		if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
			written |= 1U << (whole - ZYDIS_REGISTER_RAX);
	}
	return written;
}

static enum flow flow_of(const ZydisDecodedInstruction *raw)
{
	bool direct = raw->raw.imm[0].is_relative;

	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return direct ? FLOW_CALL : FLOW_CALL_INDIRECT;
	case ZYDIS_MNEMONIC_JMP:
		return direct ? FLOW_JUMP : FLOW_JUMP_INDIRECT;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_IRETQ:
		return FLOW_STOP;
	default:
		return direct ? FLOW_BRANCH : FLOW_NEXT;
	}
}

static enum pace pace_of(const ZydisDecodedInstruction *raw)
{
	if (raw->attributes & REPEATS)
		return PACE_UNBOUNDED;
	switch (raw->meta.category) {
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_IOSTRINGOP:
	case ZYDIS_CATEGORY_WAITPKG:
	case ZYDIS_CATEGORY_SGX:
	case ZYDIS_CATEGORY_VTX:
		return PACE_UNBOUNDED;
	case ZYDIS_CATEGORY_SYSTEM:
	case ZYDIS_CATEGORY_SEMAPHORE:
	case ZYDIS_CATEGORY_SERIALIZE:
	case ZYDIS_CATEGORY_RDRAND:
	case ZYDIS_CATEGORY_RDSEED:
	case ZYDIS_CATEGORY_XSAVE:
	case ZYDIS_CATEGORY_XSAVEOPT:
		return PACE_SLOW;
	default:
		break;
	}
	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_XCHG:
	case ZYDIS_MNEMONIC_PAUSE:
	case ZYDIS_MNEMONIC_CPUID:
	case ZYDIS_MNEMONIC_MFENCE:
		return PACE_SLOW;
	default:
		return raw->attributes & ZYDIS_ATTRIB_HAS_LOCK ? PACE_SLOW : PACE_PLAIN;
	}
}

static bool has_refused_prefix(const ZydisDecodedInstruction *raw, bool branch)
{
	for (unsigned i = 0; i < raw->raw.prefix_count; i++) {
		uint8_t prefix = raw->raw.prefixes[i].value;

		if ((prefix < 64 && SEGMENT_OVERRIDES >> prefix & 1) || (branch && prefix == 0x66))
			return true;
	}
	return false;
}

static enum probe nop_probe(const ZydisDecodedInstruction *raw, const struct code_traits *traits)
{
	if (raw->length == 1)
		return PROBE_EMULATED;
	/* Some kernels turn the 5-byte nop into a call, which overwrites the red zone. */
	if (raw->length == 5 || (raw->opcode != 0x1f && raw->opcode != 0x90))
		return PROBE_REFUSED;
	if (traits->long_nops)
		return PROBE_EMULATED;
	return raw->opcode == 0x90 ? PROBE_REFUSED : PROBE_STEPPED;
}

static enum probe probe_of(const struct insn *insn, const ZydisDecodedInstruction *raw,
			   const struct code_traits *traits)
{
	bool far = raw->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;

	if (raw->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || insn->pace != PACE_PLAIN || far ||
	    insn->flow == FLOW_STOP || has_refused_prefix(raw, insn->flow != FLOW_NEXT) ||
	    (traits->shadow_stack && insn_is_call(insn)))
		return PROBE_REFUSED;
	if (insn->flow == FLOW_BRANCH)
		return insn->condition == CONDITION_ALWAYS ? PROBE_REFUSED : PROBE_EMULATED;
	if (insn->flow == FLOW_JUMP || insn->flow == FLOW_CALL)
		return PROBE_EMULATED;
	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return nop_probe(raw, traits);
	case ZYDIS_MNEMONIC_PUSH:
		return (raw->opcode & 0xf8) == 0x50 && raw->length == 1 + raw->raw.rex.B &&
				       !raw->raw.rex.W
			       ? PROBE_EMULATED
			       : PROBE_STEPPED;
	/* A step would show its trap flag to these, or abort their transaction. */
	case ZYDIS_MNEMONIC_PUSHF:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_POPF:
	case ZYDIS_MNEMONIC_POPFQ:
	case ZYDIS_MNEMONIC_XEND:
	case ZYDIS_MNEMONIC_XABORT:
		return PROBE_REFUSED;
	default:
		break;
	}
	/* An x87 instruction records its own address, which a step would move. */
	if (raw->meta.category == ZYDIS_CATEGORY_X87_ALU ||
	    (raw->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && raw->opcode == 0x8e))
		return PROBE_REFUSED;
	return PROBE_STEPPED;
}

static bool may_name_sp_or_bp(const ZydisDecodedInstruction *raw)
{
	if (raw->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return true;
	if (!(raw->attributes & ZYDIS_ATTRIB_HAS_MODRM))
		return (raw->opcode & 6) == 4 && !raw->raw.rex.B;
	return ((raw->raw.modrm.reg & 6) == 4 && !raw->raw.rex.R) ||
	       (raw->raw.modrm.mod == 3 && (raw->raw.modrm.rm & 6) == 4 && !raw->raw.rex.B);
}

/* The register that a 64-bit mov or lea copies, with the constant that it adds. */
static ZydisRegister copied_register(const struct decoded *d, int32_t *offset)
{
	const ZydisDecodedOperand *source = &d->operands[1];

	if (d->raw.operand_width != 64)
		return ZYDIS_REGISTER_NONE;
	if (d->raw.mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return source->reg.value;
	if (d->raw.mnemonic != ZYDIS_MNEMONIC_LEA || source->mem.index != ZYDIS_REGISTER_NONE)
		return ZYDIS_REGISTER_NONE;
	*offset = (int32_t)source->mem.disp.value;
	return source->mem.base;
}

static enum sp_effect written_sp(const struct decoded *d, int32_t *offset)
{
	ZydisMnemonic mnemonic = d->raw.mnemonic;
	ZydisRegister source = copied_register(d, offset);

	if (source == ZYDIS_REGISTER_RSP)
		return SP_ADD;
	if (source == ZYDIS_REGISTER_RBP)
		return SP_FROM_BP;
	if (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA)
		return SP_LOADED;
	if ((mnemonic != ZYDIS_MNEMONIC_ADD && mnemonic != ZYDIS_MNEMONIC_SUB) ||
	    d->operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE || d->raw.operand_width != 64)
		return SP_LOST;
	int64_t amount = d->operands[1].imm.value.s;

	*offset = (int32_t)(mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount);
	return SP_ADD;
}

static void set_stack_effects(struct insn *insn, struct decoded *d)
{
	const uint16_t sp = 1U << 4, bp = 1U << 5;
	ZydisInstructionCategory category = d->raw.meta.category;
	uint16_t written = may_name_sp_or_bp(&d->raw) ? written_registers(d) : 0;

	if (d->raw.mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		insn->sp = SP_FROM_BP;
		insn->offset = 8;
		written = bp;
	} else if (d->raw.mnemonic == ZYDIS_MNEMONIC_ENTER) {
		insn->sp = SP_LOST;
		written = bp;
	} else if (category == ZYDIS_CATEGORY_PUSH) {
		insn->offset = -d->raw.operand_width / 8;
	} else if (category == ZYDIS_CATEGORY_POP) {
		insn->offset = d->raw.operand_width / 8;
		if (d->raw.opcode == 0x5c && !d->raw.raw.rex.B)
			insn->sp = SP_LOADED;
	} else if (written & sp) {
		insn->sp = written_sp(d, &insn->offset);
	} else if (written & bp) {
		int32_t offset = 0;

		if (copied_register(d, &offset) == ZYDIS_REGISTER_RSP) {
			insn->bp = BP_FROM_SP;
			insn->offset = offset;
			return;
		}
	}
	if (written & bp)
		insn->bp = BP_LOST;
}

static void set_operand(struct insn *insn, const ZydisDecodedInstruction *raw)
{
	bool memory = raw->attributes & ZYDIS_ATTRIB_HAS_MODRM && raw->raw.modrm.mod != 3;
	bool indexed = memory && raw->attributes & ZYDIS_ATTRIB_HAS_SIB;

	if (memory && raw->raw.modrm.mod == 0 && raw->raw.modrm.rm == 5) {
		insn->operand =
			raw->mnemonic == ZYDIS_MNEMONIC_LEA ? OPERAND_ADDRESS : OPERAND_MEMORY;
		insn->target = insn_end(insn) + (uint64_t)raw->raw.disp.value;
	} else if (indexed && raw->raw.modrm.mod == 0 && raw->raw.sib.base == 5 &&
		   raw->raw.sib.scale == 3 && raw->mnemonic != ZYDIS_MNEMONIC_LEA) {
		insn->operand = OPERAND_TABLE;
		insn->target = (uint64_t)raw->raw.disp.value;
	} else if ((indexed && raw->mnemonic == ZYDIS_MNEMONIC_MOVSXD && raw->raw.sib.scale == 2) ||
		   raw->mnemonic == ZYDIS_MNEMONIC_CDQE) {
		/* Without optimisation, gcc loads the offset with mov and widens it with cltq. */
		insn->operand = OPERAND_OFFSETS;
	} else if (raw->raw.imm[0].size) {
		insn->operand =
			raw->mnemonic == ZYDIS_MNEMONIC_CMP ? OPERAND_LIMIT : OPERAND_CONSTANT;
		insn->target = raw->raw.imm[0].value.u;
	}
}

void insn_decode(struct insn *insn, const uint8_t *bytes, size_t size, uint64_t address,
		 const struct code_traits *traits)
{
	struct decoded d;

	*insn = (struct insn){ .address = address, .length = 1, .condition = CONDITION_ALWAYS };
	if (!decode(&d, bytes, size)) {
		insn->flow = FLOW_INVALID;
		return;
	}
	insn->length = d.raw.length;
	insn->mnemonic = (uint16_t)d.raw.mnemonic;
	insn->flow = flow_of(&d.raw);
	insn->pace = pace_of(&d.raw);
	if (d.raw.raw.imm[0].is_relative)
		insn->target = insn_end(insn) + d.raw.raw.imm[0].value.u;
	else
		set_operand(insn, &d.raw);
	if (insn->flow == FLOW_BRANCH &&
	    (d.raw.opcode & 0xf0) == (d.raw.opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70))
		insn->condition = d.raw.opcode & 0x0f;
	if (insn->flow == FLOW_NEXT)
		set_stack_effects(insn, &d);
	insn->probe = probe_of(insn, &d.raw, traits);
}

size_t insn_decode_run(struct insn *insns, size_t count, struct binary *binary, uint64_t address,
		       const struct code_traits *traits)
{
	uint8_t bytes[32 * INSN_MAX_LENGTH];
	size_t size =
		binary_read(binary, address, bytes, MIN(sizeof(bytes), count * INSN_MAX_LENGTH));
	size_t decoded = 0;

	for (size_t at = 0; at < size && decoded < count;) {
		struct insn *insn = &insns[decoded++];

		insn_decode(insn, bytes + at, size - at, address + at, traits);
		if (insn->flow != FLOW_NEXT)
			break;
		at += insn->length;
	}
	return decoded;
}

uint16_t insn_writes(struct binary *binary, uint64_t address)
{
	uint8_t bytes[INSN_MAX_LENGTH];
	struct decoded d;

	if (!decode(&d, bytes, binary_read(binary, address, bytes, sizeof(bytes))))
		return UINT16_MAX;
	return written_registers(&d);
}

struct code_site insn_site(const struct insn *insn, struct frame_rule frame, uint8_t condition)
{
	return (struct code_site){
		.address = insn->address,
		.frame = frame,
		.mnemonic = insn->mnemonic,
		.condition = condition,
		.stepped = insn->probe == PROBE_STEPPED,
	};
}

bool frame_rule_forward(struct frame_rule *rule, const struct insn *insn)
{
	if (insn->bp == BP_FROM_SP)
		return true;
	return insn->sp == SP_ADD &&
	       !__builtin_sub_overflow(rule->offset, insn->offset, &rule->offset);
}

bool frame_rule_backward(struct frame_rule *rule, const struct insn *insn)
{
	if (rule->from_bp) {
		if (insn->bp != BP_FROM_SP)
			return insn->bp == BP_KEPT;
		rule->from_bp = false;
	} else if (insn->bp == BP_FROM_SP) {
		return true;
	} else if (insn->sp == SP_FROM_BP) {
		rule->from_bp = true;
	} else if (insn->sp != SP_ADD) {
		return false;
	}
	return !__builtin_add_overflow(rule->offset, insn->offset, &rule->offset);
}

const char *code_mnemonic(const struct code_site *site)
{
	return ZydisMnemonicGetString(site->mnemonic);
}
