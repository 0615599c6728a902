// The source of rustc.ll.
#[no_mangle]
pub fn f(x: &[f64], n: usize) -> f64 {
    let (mut sum, mut last) = (0.0, 1.0);
    for i in 0..n {
        sum += (x[i] * last).sin();
        last = x[i];
    }
    let squares: Vec<f64> = x.iter().map(|v| v * v).collect();
    sum / n as f64 + (-squares.iter().sum::<f64>()).exp()
}
