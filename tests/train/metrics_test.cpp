#include "train/metrics.h"

#include <gtest/gtest.h>

#include "io/file.h"
#include "support/temporary_folder.h"

namespace qflint::test {
namespace {

class MetricsFiles : public testing::Test {
 protected:
  /// Reopens the log at `from`, and writes a row every 100 steps until `to`.
  void log(std::int64_t from, std::int64_t to) const {
    const MetricsLog log(folder.path(), from);
    for (std::int64_t steps = from + 100; steps <= to; steps += 100) {
      log.write({{.steps = steps}, 0.25, Score{.return_mean = -1.5}, 1e-9, {}, 1, {}});
    }
    log.sync();
  }

  [[nodiscard]] std::string read(const char* name) const {
    return read_file(folder / name, 1 << 20);
  }

  TemporaryFolder folder;
};

TEST(Crc32c, GivesTheStandardCheckValues) {
  EXPECT_EQ(crc32c("123456789"), 0xe3069283);
  EXPECT_EQ(crc32c(std::string(32, '\xff')), 0x62a8ab43);
}

TEST_F(MetricsFiles, LeaveBlankWhatIsMissing) {
  log(0, 100);
  EXPECT_EQ(read(MetricsLog::csv_file),
            "steps,updates,episodes,seconds,return,length,success_rate,loss,q,exploration,"
            "eval_return,eval_length,eval_success_rate,invalid,eval_invalid\n"
            "100,0,0,0.250,-1.5,0,,1e-09,,1,,,,,\n");
}

TEST_F(MetricsFiles, GoBackToACheckpointWhereverAKillCutThem) {
  log(0, 200);
  const std::string saved = read(MetricsLog::csv_file);
  log(200, 400);
  const std::string whole = read(MetricsLog::csv_file);
  for (std::size_t size = saved.size(); size <= whole.size(); ++size) {
    truncate_file(folder / MetricsLog::csv_file, 0);
    append_file(folder / MetricsLog::csv_file, whole.substr(0, size));
    const MetricsLog reopened(folder.path(), 200);
    ASSERT_EQ(read(MetricsLog::csv_file), saved) << "cut at " << size;
  }
}

/// TensorBoard may be part of the way through it.
TEST_F(MetricsFiles, TakeEventsBackWithoutCuttingTheirFile) {
  log(0, 200);
  const std::size_t saved = read(MetricsLog::event_file).size();
  log(200, 400);
  const std::string whole = read(MetricsLog::event_file);
  for (std::size_t size = saved; size <= whole.size(); size += (whole.size() - saved) / 16) {
    const TemporaryFolder run;
    append_file(run / MetricsLog::event_file, whole.substr(0, size));
    for (int time = 0; time < 2; ++time)
      MetricsLog(run.path(), 200).write({{250}, 0, {}, {}, {}, 1, {}});
    ASSERT_EQ(EventLog::steps_in(run.path()), (std::vector<std::int64_t>{100, 200, 250})) << size;
    ASSERT_TRUE(
        read_file(run / MetricsLog::event_file, 1 << 20).starts_with(whole.substr(0, size)));
  }
}

TEST_F(MetricsFiles, GetPastTheZerosThatAPowerCutLeaves) {
  log(0, 200);
  const std::string saved = read(MetricsLog::csv_file);
  for (const char* name : {MetricsLog::csv_file, MetricsLog::event_file}) {
    append_file(folder / name, std::string(100, '\0'));
  }
  log(200, 200);
  EXPECT_EQ(read(MetricsLog::csv_file), saved);
  log(200, 300);
  EXPECT_EQ(EventLog::steps_in(folder.path()), (std::vector<std::int64_t>{100, 200, 300}));
}

TEST_F(MetricsFiles, GiveEachAgentColumnsEvenIfTheyBeganWithout) {
  log(0, 100);
  const Score score = {.agent_returns = {1.5, -2}};
  MetricsLog(folder.path(), 100, {2}).write({{200}, 0, score, {}, {}, 1, {}});
  EXPECT_TRUE(read(MetricsLog::csv_file)
                  .ends_with("eval_invalid,return_0,return_1,eval_return_0,eval_return_1\n"
                             "100,0,0,0.250,-1.5,0,,1e-09,,1,,,,,,,,,\n"
                             "200,0,0,0.000,0,0,,,,1,,,,,,1.5,-2,,\n"));
}

TEST_F(MetricsFiles, StartAgainIfTheyWereDeleted) {
  log(0, 200);
  std::filesystem::remove(folder / MetricsLog::csv_file);
  log(200, 300);
  EXPECT_TRUE(read(MetricsLog::csv_file).starts_with("steps,"));
  EXPECT_TRUE(
      read(MetricsLog::csv_file).ends_with("invalid\n300,0,0,0.250,-1.5,0,,1e-09,,1,,,,,\n"));
}

}  // namespace
}  // namespace qflint::test
