/* The instructions that move fragments: wmma.load, wmma.store, ldmatrix, stmatrix and movmatrix.
 *
 * Each lane accesses its own elements. The warp acts as one and the program has no say in which lane touches
 * which byte, so a __syncwarp before and after keeps the lanes from racing with each other. */
#include "decode/fragment.h"

static const struct scalar_type B16 = {SCALAR_UNSIGNED, 16};

static void synchronise_warp(struct decoder *decoder)
{
    emit_warp_barrier(decoder, literal(decoder, UINT32_MAX));
}

static struct access take_access(struct decoder *decoder, unsigned bits)
{
    take(decoder, "sync");
    take(decoder, "aligned");
    return (struct access){.space = take_space(decoder), .size = bits / 8, .align = bits / 8};
}

static void transfer(struct decoder *decoder, bool stores, slot_index address, struct access access,
                     slot_index *element)
{
    if (stores)
        emit(decoder, OP_STORE, SLOTS(address, *element))->access = access;
    else
        *element = emit_load(decoder, address, access);
}

/* Bytes from one row of the matrix in memory to the next, or from one column to the next. */
static slot_index read_pitch(struct decoder *decoder, const struct fragment *fragment,
                             bool lines_are_contiguous)
{
    unsigned length = lines_are_contiguous ? fragment->tiles_along * QUAD_LANES * fragment->run
                                           : fragment->tiles_across * TILE_LINES;
    if (decoder->statement->operand_count < 3)
        return literal(decoder, length * fragment->type.bits / 8);
    slot_index element_bits = literal(decoder, fragment->is_single_bits ? 1 : fragment->type.bits);
    slot_index bits =
        emit_integer(decoder, INTEGER_MUL, U64, SLOTS(read_operand(decoder, 2, U32), element_bits));
    return emit_integer(decoder, INTEGER_SHIFT_RIGHT, U64, SLOTS(bits, literal(decoder, 3)));
}

void decode_fragment_access(struct decoder *decoder, bool stores)
{
    int letter = take_one_of(decoder, "a b c d");
    enum matrix_role role = (enum matrix_role)CLAMP(letter, MATRIX_A, MATRIX_C);
    bool lines_are_contiguous = (take_one_of(decoder, "row col") == 1) == (role == MATRIX_B);
    struct fragment fragment = take_fragment(decoder, role, take_matrix_shape(decoder));
    slot_index pitch = read_pitch(decoder, &fragment, lines_are_contiguous);
    /* Elements of less than a byte always lie along their lines, so a whole run moves at once. */
    if (fragment.type.bits < 8) {
        fragment.type = U32;
        fragment.run = 1;
    }
    struct access access = take_access(decoder, fragment.type.bits);
    slot_index line_step = lines_are_contiguous ? pitch : literal(decoder, access.size);
    slot_index element_step = lines_are_contiguous ? literal(decoder, access.size) : pitch;
    slot_index first = read_address(decoder, operand_at(decoder, stores ? 0 : 1), &access);
    slot_index run_start =
        emit_scaled(decoder, emit_place_in_quad(decoder), fragment.run, literal(decoder, 0));
    first = emit_integer(decoder, INTEGER_MAD, U64, SLOTS(emit_quad(decoder), line_step, first));
    first = emit_integer(decoder, INTEGER_MAD, U64, SLOTS(run_start, element_step, first));

    slot_index elements[MOST_FRAGMENT_ELEMENTS];
    if (stores)
        read_fragment(decoder, 1, &fragment, elements);
    synchronise_warp(decoder);
    for (unsigned across = 0; across < fragment.tiles_across; across++) {
        slot_index lines = literal(decoder, (uint64_t)across * TILE_LINES);
        slot_index line = emit_integer(decoder, INTEGER_MAD, U64, SLOTS(lines, line_step, first));
        for (unsigned i = 0; i < fragment.tiles_along * fragment.run; i++) {
            unsigned along = i / fragment.run, in_run = i % fragment.run;
            slot_index steps = literal(decoder, along * QUAD_LANES * fragment.run + in_run);
            slot_index address = emit_integer(decoder, INTEGER_MAD, U64, SLOTS(steps, element_step, line));
            transfer(decoder, stores, address, access,
                     &elements[fragment_run_start(&fragment, across, along) + in_run]);
        }
    }
    synchronise_warp(decoder);
    if (!stores)
        write_fragment(decoder, &fragment, elements);
}

/* A GPU faults unless a row starts at a multiple of 16 bytes. Such an address is made odd, so that the
 * narrower accesses here are misaligned too. */
static slot_index emit_checked_row(struct decoder *decoder, slot_index address, uint64_t offset)
{
    slot_index whole = emit_integer(decoder, INTEGER_ADD, U64, SLOTS(address, literal(decoder, offset)));
    slot_index excess = emit_integer(decoder, INTEGER_AND, U64, SLOTS(whole, literal(decoder, 15)));
    slot_index is_misaligned = emit_integer(decoder, INTEGER_MIN, U64, SLOTS(excess, literal(decoder, 1)));
    return emit_integer(decoder, INTEGER_OR, U64, SLOTS(address, is_misaligned));
}

/* ldmatrix and stmatrix move one, two or four tiles of 16-bit elements. Each lane gives the address of one
 * row. */
void decode_matrix_rows(struct decoder *decoder)
{
    bool stores = is_mnemonic(decoder, "stmatrix"), transposes = take(decoder, "trans");
    int doublings = take_one_of(decoder, "x1 x2 x4");
    unsigned tiles = 1U << MAX(doublings, 0);
    take(decoder, "m8n8");
    take(decoder, "b16");
    struct fragment fragment = {.type = B16, .run = 2, .tiles_across = tiles, .tiles_along = 1};
    struct access access = take_access(decoder, B16.bits);
    slot_index own_row = read_address(decoder, operand_at(decoder, stores ? 0 : 1), &access);
    slot_index quad = emit_quad(decoder), place = emit_place_in_quad(decoder);

    slot_index columns[2], givers[MOST_FRAGMENT_ELEMENTS], rows[MOST_FRAGMENT_ELEMENTS];
    for (unsigned i = 0; i < fragment.run; i++) {
        slot_index in_line = emit_scaled(decoder, place, fragment.run, literal(decoder, i));
        columns[i] = transposes ? quad : in_line;
        for (unsigned tile = 0; tile < tiles; tile++)
            givers[tile * fragment.run + i] =
                emit_scaled(decoder, literal(decoder, tile), TILE_LINES, transposes ? in_line : quad);
    }
    emit_gather(decoder, emit_checked_row(decoder, own_row, access.offset), U64, givers,
                fragment_elements(&fragment), rows);

    slot_index elements[MOST_FRAGMENT_ELEMENTS];
    if (stores)
        read_fragment(decoder, 1, &fragment, elements);
    synchronise_warp(decoder);
    for (unsigned i = 0; i < fragment_elements(&fragment); i++) {
        slot_index address =
            emit_integer(decoder, INTEGER_MAD, U64,
                         SLOTS(columns[i % fragment.run], literal(decoder, access.size), rows[i]));
        transfer(decoder, stores, address, access, &elements[i]);
    }
    synchronise_warp(decoder);
    if (!stores)
        write_fragment(decoder, &fragment, elements);
}

/* movmatrix transposes one tile. A lane's element i comes from the quad 2 place + i, where it is the element
 * quad % 2 of the lane quad / 2. */
void decode_matrix_transpose(struct decoder *decoder)
{
    while (take_one_of(decoder, "sync aligned m8n8 trans b16") >= 0)
        ;
    slot_index quad = emit_quad(decoder), givers[2], pairs[2], elements[2];
    slot_index giver_place =
        emit_integer(decoder, INTEGER_SHIFT_RIGHT, U32, SLOTS(quad, literal(decoder, 1)));
    givers[0] = emit_scaled(decoder, emit_place_in_quad(decoder), 2 * QUAD_LANES, giver_place);
    givers[1] = emit_integer(decoder, INTEGER_ADD, U32, SLOTS(givers[0], literal(decoder, QUAD_LANES)));
    emit_gather(decoder, read_operand(decoder, 1, U32), U32, givers, 2, pairs);
    slot_index is_high = emit_part(decoder, quad, 0, 1);
    for (unsigned i = 0; i < 2; i++)
        elements[i] = emit_integer(decoder, INTEGER_SELECT, B16,
                                   SLOTS(emit_part(decoder, pairs[i], 1, B16.bits),
                                         emit_part(decoder, pairs[i], 0, B16.bits), is_high));
    write_result(decoder, emit_pack(decoder, elements[0], elements[1], B16.bits), U32);
}
