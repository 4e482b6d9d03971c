// Times ONNX Runtime from C on single vectors: MODEL.onnx INPUTS OUTPUTS SECONDS. The model has the
// input "observation" and the output "action", both of floats. It prints a line of JSON.
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { most_calls = 1 << 20, most_values = 1 << 16 };

static const OrtApi* api;

static void check(const OrtStatus* status) {
  if (status == NULL) return;
  fprintf(stderr, "%s\n", api->GetErrorMessage(status));
  exit(1);
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static OrtValue* row_of(float* values, int64_t size) {
  OrtMemoryInfo* memory = NULL;
  OrtValue* row = NULL;
  const int64_t shape[] = {1, size};
  check(api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
  check(api->CreateTensorWithDataAsOrtValue(memory, values, size * sizeof(float), shape, 2,
                                            ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &row));
  return row;
}

int main(int count, char** words) {
  static float observation[most_values];
  static float action[most_values];
  static double times[most_calls];
  if (count != 5) return 2;
  const int64_t inputs = strtol(words[2], NULL, 10);
  api = OrtGetApiBase()->GetApi(ORT_API_VERSION);

  OrtEnv* env = NULL;
  OrtSessionOptions* options = NULL;
  OrtSession* session = NULL;
  OrtIoBinding* binding = NULL;
  check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &env));
  check(api->DisableTelemetryEvents(env));
  check(api->CreateSessionOptions(&options));
  check(api->SetIntraOpNumThreads(options, 1));
  check(api->AddSessionConfigEntry(options, "session.set_denormal_as_zero", "1"));
  check(api->CreateSession(env, words[1], options, &session));
  check(api->CreateIoBinding(session, &binding));
  check(api->BindInput(binding, "observation", row_of(observation, inputs)));
  check(api->BindOutput(binding, "action", row_of(action, strtol(words[3], NULL, 10))));

  int calls = 0;
  uint32_t random = 1;
  const double end = microseconds() + 1e6 * strtod(words[4], NULL);
  for (; calls < most_calls && microseconds() < end; ++calls) {
    for (int i = 0; i < inputs; ++i) {
      random = random * 1664525U + 1013904223U;
      observation[i] = (float)random * 0x1p-31F - 1;
    }
    const double start = microseconds();
    check(api->RunWithBinding(session, NULL, binding));
    times[calls] = microseconds() - start;
  }
  qsort(times, calls, sizeof(double), ascending);
  printf("{\"median_us\": %g, \"p99_us\": %g}\n", times[calls / 2], times[calls - 1 - calls / 100]);
  return 0;
}
