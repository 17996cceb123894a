#include "importers/trace/reader.hpp"

#include <sstream>

#include <doctest/doctest.h>

#include "app/session/session.hpp"
#include "importers/trace/gzip_lines.hpp"
#include "importers/trace/trace_file.hpp"

namespace whygrad::trace_file {
namespace {

std::string file_of(const trace::Trace& trace) {
  std::ostringstream out;
  write(trace, out);
  return out.str();
}

constexpr const char* beginning_of_a_run = R"({"format":"whygrad-trace","version":1,"recorded":true}
{"record":"variable","name":"w"}
{"record":"node","op":"ones","role":"variable","outputs":[{"variable":0}]}
)";

TEST_CASE("a trace that is read in pieces of any size is the one that is read whole") {
  const std::string one_member = file_of(*session::examine(R"(w = tf.Variable([1.0, 2.0])
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(w * w)
tape.gradient(loss, w)
)")
                                              .trace);
  std::string plain;
  std::ostringstream member_per_line;
  LineReader lines(one_member, {});
  while (const std::optional<std::string_view> line = lines.next()) {
    plain += std::string(*line) + '\n';
    LineWriter member(member_per_line);
    member.add(*line);
    member.finish();
  }
  const std::string expected = file_of(read(one_member));
  for (const std::string& bytes : {one_member, plain, member_per_line.str()}) {
    for (const std::size_t size : {1, 2, 3, 100}) {
      CAPTURE(size);
      Reader reader;
      for (std::size_t at = 0; at < bytes.size(); at += size) reader.add(bytes.substr(at, size));
      CHECK(reader.has_ended());
      CHECK(file_of(reader.so_far()) == expected);
    }
  }
}

TEST_CASE("a reader that keeps nothing still tells the news") {
  Reader reader({}, Reader::Keeping::nothing);
  reader.add(beginning_of_a_run);
  CHECK(reader.add("{\"record\":\"query\",\"targets\":[0]}\n") == News::ops);
  CHECK(reader.add("{\"record\":\"end\"}\n") == News::end);
  CHECK(reader.so_far().nodes.empty());
}

TEST_CASE("a reader tells what the new records bring, and a look at the trace so far changes nothing") {
  Reader reader;
  reader.add(beginning_of_a_run);
  CHECK(reader.add(R"({"record":"query","targets":[0]})") == News::none);
  CHECK(reader.so_far().queries.empty());
  CHECK(reader.add("\n") == News::ops);
  CHECK(reader.add("{\"record\":\"query\",\"step\":8}\n") == News::gradients);
  CHECK(reader.add("{\"record\":\"history\",\"last\":8}\n{\"record\":\"coverage\",\"steps\":9}\n") ==
        News::none);
  CHECK(reader.steps() == 9);
  reader.add("{\"record\":\"variable\"}\n");
  CHECK(reader.so_far().run.truncated);
  CHECK(reader.so_far().nodes.size() == 2);  // with a stand-in for the one that makes the variable
  CHECK(reader.add("{\"record\":\"end\"}\n") == News::end);
  CHECK_FALSE(reader.so_far().run.truncated);
}

TEST_CASE("a progress file is read as far as it fits the trace") {
  Reader reader;
  reader.add(beginning_of_a_run);
  const RunProgress progress = reader.progress_in(R"({"record":"coverage","steps":41}
{"record":"history","first":39,"last":40,"norms":[[0,1,2,40,0]]}
{"record":"history","first":39,"last":40,"norms":[[7,1,2,40,0]]}
)");
  CHECK(progress.steps == 41);
  CHECK(progress.open_spans.size() == 1);
  CHECK(reader.history().empty());
  CHECK(reader.progress_in("\x1f\x8b noise").steps == 0);
}

}  // namespace
}  // namespace whygrad::trace_file
