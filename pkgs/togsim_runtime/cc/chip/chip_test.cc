#include "pkgs/togsim_runtime/cc/chip/chip.h"

#include <gtest/gtest.h>

#include <cstdio>
#include <random>

#include "pkgs/togsim_runtime/cc/testing/fixtures.h"

namespace togsim {
namespace {

using Body = std::function<void(Core&)>;

Config Banked(DramModel model, Int channels = 16) {
  Config config = SmallChip();
  config.cores = config.memory.interconnect.cores = 2;
  config.core.dma.lanes = 128;
  config.memory.interconnect.ports = 16;
  config.memory.dram = Hbm2(model, channels);
  return config;
}

KernelTiming Launch(const Config& config, const std::vector<Body>& bodies, const TileCost& tile = {}) {
  Chip chip(config);
  std::vector<Chip::Part> parts;
  for (const Body& body : bodies) parts.push_back({std::ssize(parts), {0, std::span(&tile, 1), {}}, body});
  chip.Start(parts);
  return chip.Run()->timing;
}

// Loads so many MiB, one at a time and without waiting.
Body Reader(Int address, Int mebibytes) {
  return [=](Core& core) {
    for (Int i = 0; i < mebibytes; ++i) core.Dma(Tile(address + (i << 20), 2048, 128, 128, TOGSIM_DMA_ASYNC));
  };
}

// A double-buffered kernel over column tiles of two inputs and an output.
Body Elementwise(Int rows, Int columns, Int across, Int steps) {
  const auto tile = [=](Int tensor, Int step, Int flags) {
    const Int element = step / across * rows * across * columns + step % across * columns;
    return Tile(tensor * 400'000'000 + 4 * element, rows, columns, across * columns, flags | TOGSIM_DMA_ASYNC,
                2 * tensor + step % 2);
  };
  return [=](Core& core) {
    for (Int step = -1; step < steps; ++step) {
      for (const Int input : {0, 1}) {
        if (step + 1 < steps) core.Dma(tile(input, step + 1, 0));
      }
      if (step < 0) continue;
      for (const Int input : {0, 1}) core.Barrier(2 * input + step % 2);
      core.Uses(4 + step % 2, true);
      core.Compute(0);
      core.Dma(tile(2, step, TOGSIM_DMA_STORE));
    }
  };
}

constexpr DramModel kModels[] = {DramModel::kExact, DramModel::kFast};

TEST(Chip, TwoCoresUseChannelsThatOneCannotFill) {
  for (const DramModel model : kModels) {
    const Int one = Launch(Banked(model), {Reader(0, 4)}).cycles;
    const KernelTiming two = Launch(Banked(model, 32), {Reader(0, 4), Reader(100'000'000, 4)});
    EXPECT_LT(two.cycles, 1.05 * one);
    EXPECT_GT(two.cycles * 1024, two.read_bytes);
    EXPECT_EQ(two.read_bytes, 8 << 20);
  }
}

TEST(Chip, BusyCoresShareDramEvenly) {
  for (const DramModel model : {DramModel::kExact, DramModel::kFast, DramModel::kSimple}) {
    Config config = Banked(model);
    config.memory.dram.simple_bytes_per_cycle = 256;
    const Int alone = Launch(config, {Reader(0, 2)}).cycles;
    Chip chip(config);
    chip.Start({{{0, {}, Reader(0, 6)}}});
    chip.Start({{{1, {}, Reader(100'000'000, 2)}}});
    const Chip::Ended first = *chip.Run(), second = *chip.Run();
    EXPECT_EQ(first.first_core, 1);
    EXPECT_EQ(first.timing.read_bytes, 2 << 20);
    EXPECT_NEAR(first.timing.cycles, 2 * alone, 0.2 * alone);
    EXPECT_NEAR(second.timing.cycles, 4 * alone, 0.4 * alone);
  }
}

TEST(Chip, ASmallTransferDoesNotWaitForAnotherCoresBacklog) {
  for (const DramModel model : kModels) {
    Config config = Banked(model, 4);
    config.memory.dram.refresh = false;
    Chip chip(config);
    chip.Start({{{0, {}, Reader(0, 4)}}});
    chip.Start({{{1, {10000, {}, {}}, [](Core& core) { core.Dma(Tile(1 << 30, 1, 128, 0)); }}}});
    EXPECT_LT(chip.Run()->timing.cycles, 300);
  }
}

TEST(Chip, ACoreThatStartsLaterChangesNothingBefore) {
  const Body body = Elementwise(64, 128, 4, 20);
  const TileCost tile{100, {}};
  Chip chip(Banked(DramModel::kExact));
  chip.Start({{{0, {0, std::span(&tile, 1), {}}, body}}});
  chip.Start({{{1, {1'000'000, {}, {}}, Reader(0, 1)}}});
  EXPECT_EQ(chip.Run()->timing.cycles, Launch(Banked(DramModel::kExact), {body}, tile).cycles);
}

TEST(Chip, PausesChangeNoCycle) {
  const Body pausing = Reader(0, 2);
  Chip chip(Banked(DramModel::kFast));
  chip.Start({{{0, {}, pausing}, {1, {}, Reader(100'000'000, 2)}}});
  int pauses = 0;
  std::optional<Chip::Ended> ended;
  while (!(ended = chip.Run(0))) ++pauses;
  EXPECT_GT(pauses, 0);
  EXPECT_EQ(ended->timing.cycles, Launch(Banked(DramModel::kFast), {pausing, Reader(100'000'000, 2)}).cycles);
}

TEST(Chip, AFailureOnAnyCoreComesOut) {
  EXPECT_THROW(Launch(Banked(DramModel::kFast), {Reader(0, 1), [](Core& core) { core.Compute(5); }}), Error);
}

struct Errors {
  double mean = 0, worst = 0;
};

// `make` gives a kernel and the cost of its tile.
Errors FastAgainstExact(int trials, const std::function<std::pair<Body, TileCost>(std::mt19937&)>& make) {
  Errors errors;
  for (int trial = 0; trial < trials; ++trial) {
    std::mt19937 random(trial);
    const auto [body, tile] = make(random);
    const auto run = [&](DramModel model) {
      Config config = Banked(model);
      config.memory.dram.xor_channels = trial % 4 != 0;
      config.memory.dram.interleave_bank_groups = trial % 3 == 0;
      return Launch(config, {body}, tile);
    };
    const KernelTiming exact = run(DramModel::kExact), fast = run(DramModel::kFast);
    const double error = std::abs(static_cast<double>(fast.cycles) / exact.cycles - 1);
    errors = {errors.mean + error / trials, std::max(errors.worst, error)};
    EXPECT_EQ(fast.row_requests, exact.row_requests);
    EXPECT_NEAR(fast.row_hits, exact.row_hits, 0.15 * exact.row_requests) << trial;
    EXPECT_GE(std::min(fast.cycles, exact.cycles) * 512, exact.read_bytes + exact.write_bytes);
  }
  std::printf("fast against exact: mean %.2f%%, worst %.2f%%\n", 100 * errors.mean, 100 * errors.worst);
  return errors;
}

TEST(FastDram, TracksExactOnKernelsAndNeverBeatsTheBus) {
  const Errors errors = FastAgainstExact(120, [](std::mt19937& random) {
    const Int rows = 4 << random() % 7, width = 1 + random() % 8, columns = width * (random() % 2 ? 7 : 16);
    const Int across = 1 + random() % 32, steps = std::clamp<Int>(60000 / (rows * columns), 8, 100);
    return std::pair(Elementwise(rows, columns, across, steps), TileCost(random() % (rows * columns / 32 + 1)));
  });
  EXPECT_LT(errors.worst, 0.08);
  EXPECT_LT(errors.mean, 0.005);
}

TEST(FastDram, TracksExactOnLongStreams) {
  const Errors errors = FastAgainstExact(12, [](std::mt19937& random) {
    const Int columns = 64 << random() % 5, rows = (65536 << random() % 2) / columns, across = 1 + random() % 16;
    return std::pair(Elementwise(rows, columns, across, 20), TileCost(random() % (rows * columns / 32)));
  });
  EXPECT_LT(errors.worst, 0.05);
}

}  // namespace
}  // namespace togsim
