// ---- The program. It checks the load and the store against cktile-viz's prediction, and then
// times the layout. It exits with 0 if all is well, 1 if not, and 3 if the card cannot be used.

// The offsets that cktile-viz predicts, used only on the host. A register's offset in the tensor is
// its thread's offset plus its own.
static const Offset kThreadOffsets[] = {
    {{ thread_offsets | join(", ") | wordwrap(96) | indent(4) }}};
static const Offset kRegisterOffsets[] = {
    {{ register_offsets | join(", ") | wordwrap(96) | indent(4) }}};
constexpr Offset kFirst = {{ span.first }}, kCount = {{ span.length }};  // the window, between two guard bands
constexpr Offset kHeld = {{ held }}, kReplicas = {{ replicas }}, kTilesPerBatch = {{ plan.tiles_per_batch }}, kBatchStride = {{ plan.batch_stride }};
constexpr int kSlots = kThreads * kRegisters, kTimedRuns = {{ repeats }};

#define TRY(call) require(call, __LINE__)
static void require(RUNTIME(Error_t) status, int line) {
    if (status == RUNTIME(Success)) return;
    fprintf(stderr, "The call on line %d failed: %s\n", line, RUNTIME(GetErrorString)(status));
    exit(3);
}

template <class T>
struct OnCard {
    T* data;
    size_t count;
    explicit OnCard(size_t n) : count(n) { TRY(RUNTIME(Malloc)((void**)&data, n * sizeof(T))); }
    explicit OnCard(const std::vector<T>& from) : OnCard(from.size()) {
        TRY(RUNTIME(Memcpy)(data, from.data(), count * sizeof(T), RUNTIME(MemcpyHostToDevice)));
    }
    OnCard(const OnCard&) = delete;
    ~OnCard() { (void)RUNTIME(Free)(data); }

    std::vector<T> fetch() const {
        TRY(RUNTIME(GetLastError)());
        std::vector<T> to(count);
        TRY(RUNTIME(Memcpy)(to.data(), data, count * sizeof(T), RUNTIME(MemcpyDeviceToHost)));
        return to;
    }
};

static Offset place_of(int slot) { return kThreadOffsets[slot / kRegisters] + kRegisterOffsets[slot % kRegisters] - kFirst; }

// Elements hold their own index, a few bits per run, since an element may have only 8 bits.
static long count_misplaced() {
    std::vector<bool> is_wrong(kSlots + kCount);
    OnCard<int> escapes(std::vector<int>(1)), accesses(kSlots);
    for (int shift = 0; shift < 32 && kCount >> shift; shift += 8 * kElementBytes) {
        std::vector<Element> names(kCount), held(kSlots), stored(kCount);
        for (Offset at = 0; at < kCount; ++at) names[at] = Element((at + 1) >> shift);
        for (int slot = 0; slot < kSlots; ++slot) held[slot] = stored[place_of(slot)] = names[place_of(slot)];
        OnCard<Element> tensor(names), dump((std::vector<Element>(kSlots))), contents(held), blank((std::vector<Element>(kCount)));
        load_tile<<<1, kThreads>>>(tensor.data, kFirst, kCount, 0, escapes.data, dump.data, accesses.data);
        store_tile<<<1, kThreads>>>(blank.data, kFirst, kCount, 0, escapes.data, contents.data);
        const std::vector<Element> loaded = dump.fetch(), written = blank.fetch();
        for (int slot = 0; slot < kSlots; ++slot)
            if (loaded[slot] != held[slot]) is_wrong[slot] = true;
        for (Offset at = 0; at < kCount; ++at)
            if (written[at] != stored[at]) is_wrong[kSlots + at] = true;
    }
    return std::count(is_wrong.begin(), is_wrong.end(), true) + escapes.fetch()[0];
}

// Prints and returns the median in GB/s. The runs are queued back to back.
template <class Work>
static double measure(const char* name, double bytes, double device_copy, Work work) {
    RUNTIME(Event_t) events[kTimedRuns + 1];
    for (auto& event : events) TRY(RUNTIME(EventCreate)(&event));
    for (int warm_up = 0; warm_up < 3; ++warm_up) work();
    for (auto& event : events) {
        work();
        TRY(RUNTIME(EventRecord)(event, 0));
    }
    TRY(RUNTIME(DeviceSynchronize)());
    std::vector<double> rates;
    for (int run = 0; run < kTimedRuns; ++run) {
        float milliseconds;
        TRY(RUNTIME(EventElapsedTime)(&milliseconds, events[run], events[run + 1]));
        rates.push_back(bytes / milliseconds / 1e6);
    }
    for (auto& event : events) TRY(RUNTIME(EventDestroy)(event));
    std::sort(rates.begin(), rates.end());
    const double median = rates[kTimedRuns / 2], spread = rates[kTimedRuns * 3 / 4] - rates[kTimedRuns / 4];
    printf("%-12s %8.1f GB/s  spread %4.1f%%", name, median, 100 * spread / median);
    device_copy > 0 ? printf("  %.3f of the faster of those two\n", median / device_copy) : puts("");
    return median;
}

// Whether every timed kernel did its work.
static bool time_layout(Offset cache_bytes) {
    size_t free_bytes, total_bytes;
    TRY(RUNTIME(MemGetInfo)(&free_bytes, &total_bytes));
    const Offset wanted = std::max({{ cache_multiple }} * cache_bytes, std::min(std::max(Offset({{ preferred_bytes }}), {{ preferred_multiple }} * cache_bytes), Offset(free_bytes / 8)));
    const Offset per_block = kGroups * kRounds * kSteps * kHeld, seed = 12345;
    const unsigned blocks = unsigned((wanted / kElementBytes + per_block - 1) / per_block);
    const Offset elements = (Offset(blocks) * kGroups * kRounds * kSteps + kTilesPerBatch - 1) / kTilesPerBatch * kBatchStride;
    const Offset bytes = blocks * per_block * kElementBytes;
    OnCard<Element> source(elements), target(elements);
    OnCard<unsigned> sums((std::vector<unsigned>(kChecksums)));
    const auto fill = [&](Element* memory, Offset flip) { fill_pattern<<<1024, 256>>>(memory, elements, seed, flip); };
    const auto read = [&](Offset mask) { read_tiles<<<blocks, kBlockThreads>>>(source.data, sums.data, kBatchStride, mask); };
    bool is_done = true;
    const auto check_target = [&] {
        OnCard<unsigned long long> totals(std::vector<unsigned long long>(3));
        tally_pattern<<<1024, 256>>>(target.data, elements, seed, totals.data);
        const auto found = totals.fetch();
        is_done = is_done && Offset(found[0]) == blocks * per_block && found[1] == 0;
        return unsigned(found[2] * kReplicas);
    };

    fill(source.data, 0);
    const double by_driver = measure("driver copy", 2.0 * bytes, 0, [&] {
        TRY(RUNTIME(MemcpyAsync)(target.data, source.data, bytes, RUNTIME(MemcpyDeviceToDevice), 0));
    });
    const unsigned plain_blocks = unsigned(bytes / {{ plain_block_bytes }});
    const double own = std::max(by_driver, measure("plain copy", 2.0 * plain_blocks * {{ plain_block_bytes }}, 0, [&] {
        copy_plainly<<<plain_blocks, {{ plain_threads }}>>>((const Bits<16>::type*)source.data, (Bits<16>::type*)target.data);
    }));
    fill(target.data, -1);
    measure("copy", 2.0 * bytes, own, [&] { copy_tiles<<<blocks, kBlockThreads>>>(source.data, target.data, kBatchStride); });
    unsigned unread = check_target();
    read(0);
    for (unsigned sum : sums.fetch()) unread -= sum;
    measure("read only", double(bytes), own, [&] { read(-1); });
    fill(target.data, -1);
    measure("write only", double(bytes), own, [&] { write_tiles<<<blocks, kBlockThreads>>>(target.data, kBatchStride, seed); });
    check_target();
    return is_done && unread == 0;
}

int main() {
    DeviceProperties card;
    TRY(RUNTIME(GetDeviceProperties)(&card, 0));
    const long misplaced = count_misplaced();
    printf("%s: %d registers loaded and stored, %ld mismatches\n", card.name, kSlots, misplaced);
    if (misplaced) return 1;
    // The runtime reports the L2, but the target may have a larger cache behind it.
    if (time_layout(std::max(Offset(card.l2CacheSize), Offset(ON_NVIDIA ? 0 : {{ cache_bytes }})))) return 0;
    puts("A timed kernel did not do all its work, so these figures mean nothing.");
    return 1;
}
