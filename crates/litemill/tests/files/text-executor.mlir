// passes:
!list = tensor<!tf_type.variant<tensor<?xf32>>>
func.func @count(%limit: tensor<i32>, %list: !list) -> (tensor<i32>, !list) {
  %result:2 = tf_executor.graph {
    %zero, %made = tf_executor.island wraps "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32> loc("zero")
    %entered:2 = tf_executor.Enter %zero, %made frame "loop" parallel_iterations 2 : tensor<i32>
    %bound:2 = tf_executor.Enter %limit frame "loop" constant : (tensor<i32>) -> (tensor<*xi32>, !tf_executor.control)
    %again, %token, %resumed = tf_executor.NextIteration.Source : tensor<i32>
    %now:3 = tf_executor.Merge %entered#0, %again, %resumed : tensor<i32> {N = 2}
    %test:2 = tf_executor.island(%now#2) {
      %less = "tf.Less"(%now#0, %bound#0) : (tensor<i32>, tensor<*xi32>) -> tensor<i1>
      %same = "tf.Identity"(%less) : (tensor<i1>) -> tensor<i1>
      tf_executor.yield %same : tensor<i1>
    } {note = "two ops"}
    %goes:2 = tf_executor.LoopCond %test#0 : tensor<i1>
    %done, %more, %chose = tf_executor.Switch %now#0, %goes#0 : tensor<i32>
    %ways:4 = tf_executor._SwitchN %list, %more of 3 (%chose) : !list
    %idle = tf_executor.island {}
    %never = tf_executor.ControlTrigger {}
    %both = tf_executor.ControlTrigger %idle, %never
    tf_executor.NextIteration.Sink [%token] %more, %both : tensor<i32>
    %left:2 = tf_executor.Exit %done : tensor<i32>
    tf_executor.fetch %left#0, %ways#1, %left#1 : tensor<i32>, !list, !tf_executor.control
  }
  return %result#0, %result#1 : tensor<i32>, !list
}

func.func @spread(%a: tensor<2xf32>, %b: tensor<2xf32>, %n: tensor<i32>) -> tensor<2xf32> {
  %each:4 = tf_device.replicate(%n as %shared: tensor<i32>, [%a, %b] as %own: tensor<2xf32>) {n = 2 : i32} {
    tf_device.return %own, %shared : tensor<2xf32>, tensor<i32>
  }
  tf_device.replicate {n = 3 : i32} {}
  tf_device.send %each#1 "half" "/job:b" {device = "/job:a"} : tensor<2xf32>
  %got = tf_device.receive "half" "/job:a" : tensor<2xf32>
  %far = tf_device.remote_run "/job:b" @elsewhere(%got) : (tensor<2xf32>) -> tensor<2xf32>
  return %far : tensor<2xf32>
}

func.func private @elsewhere(tensor<2xf32> {tf.device = "/job:b"}) -> tensor<2xf32>
