// ---- The LDS instructions of the layout, timed one by one.

// An instruction is identified by its first element. That number counts through window positions,
// hardware waves, accesses and the elements of a vector, the last fastest.
template <class W>
DEVICE Place place_in_instruction(Offset instruction, int lane, int card_wave, bool is_moved) {
    const int waves = (W::kThreads + card_wave - 1) / card_wave;
    const int element = instruction % W::kVector, access = instruction / W::kVector % W::kAccesses;
    const int wave = instruction / W::kRegisters, thread = wave % waves * card_wave + lane;
    typename W::Walker walk;
#pragma unroll 1
    for (int earlier = 0; earlier < access; ++earlier) walk.advance();
    const Place place = W(is_moved ? read_origin(wave / waves) : Index{}, thread).place(walk.stop());
    return {place.offset + element, place.valid && thread < W::kThreads};
}

// Three instructions are not the layout's. In -1 the lanes lie side by side, which is free of
// conflicts on every card. In -2 they all ask one bank for different words, and in -3 two banks.
template <class W, int Bytes, bool IsRead>
DEVICE void time_instructions(const Offset* instructions, Offset count, int card_wave, int rounds, Offset* cycles) {
    const int lane = threadIdx.x % card_wave;
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
        int byte = instructions[i] == -1 ? lane * Bytes : lane * {{ one_bank_stride }} + (instructions[i] == -3) * lane % 2 * 16;
        if (instructions[i] >= 0) {
            const Place place = place_in_instruction<W>(instructions[i], lane, card_wave, IsRead);
            byte = place.valid ? int(place.offset) * kElementBytes : -1;
        }
        time_instruction<Bytes, IsRead>(byte, lane, rounds, cycles + i);
    }
}

extern "C" __global__ void __launch_bounds__({{ lds_threads }})
time_lds_writes(const Offset* instructions, Offset count, Offset card_wave, Offset rounds, Offset* cycles) {
    time_instructions<WriteWindow, {{ write_bytes }}, false>(instructions, count, int(card_wave), int(rounds), cycles);
}

extern "C" __global__ void __launch_bounds__({{ lds_threads }})
time_lds_reads(const Offset* instructions, Offset count, Offset card_wave, Offset rounds, Offset* cycles) {
    time_instructions<ReadWindow, {{ read_bytes }}, true>(instructions, count, int(card_wave), int(rounds), cycles);
}
