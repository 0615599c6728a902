; The derivatives of lgamma, which libm lacks. Both climb to a large argument by the recurrence
; ψ(x + 1) = ψ(x) + 1/x and finish with the Euler-Maclaurin series.

declare double @tan(double)
declare double @tgamma(double)
declare double @pow(double, double)

; The Bernoulli numbers B(2), B(4), ... B(16).
@bernoulli = private constant [8 x double] [
  double 0.16666666666666666, double -0.03333333333333333, double 0.023809523809523808,
  double -0.03333333333333333, double 0.07575757575757576, double -0.2531135531135531,
  double 1.1666666666666667, double -7.092156862745098]

; The sum over k of B(2k) * s (s+1) ... (s+2k-2) / ((2k)! x^2k), without its first factor s.
define internal double @series(double %s, double %x) {
entry:
  %square = fmul double %x, %x
  %first = fdiv double 0.5, %square
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %loop ]
  %order = phi double [ 2.0, %entry ], [ %next_order, %loop ]
  %factor = phi double [ %first, %entry ], [ %next_factor, %loop ]
  %sum = phi double [ 0.0, %entry ], [ %new_sum, %loop ]
  %bernoulli.at = getelementptr double, ptr @bernoulli, i64 %k
  %bernoulli = load double, ptr %bernoulli.at
  %term = fmul double %bernoulli, %factor
  %new_sum = fadd double %sum, %term
  %upper = fadd double %s, %order
  %lower = fsub double %upper, 1.0
  %rising = fmul double %lower, %upper
  %odd_order = fadd double %order, 1.0
  %next_order = fadd double %order, 2.0
  %factorial = fmul double %odd_order, %next_order
  %divisor = fmul double %factorial, %square
  %ratio = fdiv double %rising, %divisor
  %next_factor = fmul double %factor, %ratio
  %next = add i64 %k, 1
  %more = icmp ult i64 %next, 8
  br i1 %more, label %loop, label %done
done:
  ret double %new_sum
}

define double @enzbench_digamma(double %x) {
entry:
  %negative = fcmp olt double %x, 0.0
  br i1 %negative, label %reflect, label %positive
positive:
  %rough = fsub double %x, 1.4616321449683622
  %distance = call double @llvm.fabs.f64(double %rough)
  %near_root = fcmp olt double %distance, 0.01
  br i1 %near_root, label %taylor, label %climb
taylor:
  ; The recurrence cancels near the root x0, so sum ψ(x0 + t) = ζ(2, x0) t - ζ(3, x0) t² + ... there.
  %s = phi double [ 9.0, %positive ], [ %lower_s, %taylor ]
  %later = phi double [ 0.0, %positive ], [ %from_here, %taylor ]
  %t = fsub double %rough, 9.549995429965697e-17
  %coefficient = call double @zeta(double %s, double 1.4616321449683622)
  %bracket = fsub double %coefficient, %later
  %from_here = fmul double %bracket, %t
  %lower_s = fsub double %s, 1.0
  %more = fcmp ogt double %s, 2.0
  br i1 %more, label %taylor, label %summed
summed:
  ret double %from_here
reflect:
  ; ψ(x) = ψ(1 - x) - π / tan(πx). At a pole the two sides disagree, so there is no answer.
  %nearest = call double @llvm.rint.f64(double %x)
  %fraction = fsub double %x, %nearest
  %angle = fmul double %fraction, 3.141592653589793
  %tangent = call double @tan(double %angle)
  %correction = fdiv double 3.141592653589793, %tangent
  %mirror = fsub double 1.0, %x
  %mirrored = call double @enzbench_digamma(double %mirror)
  %reflected = fsub double %mirrored, %correction
  %at_pole = fcmp oeq double %fraction, 0.0
  %answer = select i1 %at_pole, double 0x7FF8000000000000, double %reflected
  ret double %answer
climb:
  %z = phi double [ %x, %positive ], [ %higher, %step ]
  %passed = phi double [ 0.0, %positive ], [ %more_passed, %step ]
  %small = fcmp olt double %z, 10.0
  br i1 %small, label %step, label %finish
step:
  %inverse = fdiv double 1.0, %z
  %more_passed = fadd double %passed, %inverse
  %higher = fadd double %z, 1.0
  br label %climb
finish:
  %log = call double @llvm.log.f64(double %z)
  %half = fdiv double 0.5, %z
  %series = call double @series(double 1.0, double %z)
  %tail = fadd double %half, %series
  %at_z = fsub double %log, %tail
  %result = fsub double %at_z, %passed
  ret double %result
}

; Hurwitz's zeta function, the sum of (x + k)^-s over k = 0, 1, ..., for x >= 0.
define internal double @zeta(double %s, double %x) {
entry:
  %minus_s = fneg double %s
  %large = fadd double %s, 16.0
  br label %climb
climb:
  %z = phi double [ %x, %entry ], [ %higher, %step ]
  %passed = phi double [ 0.0, %entry ], [ %more_passed, %step ]
  %term = call double @pow(double %z, double %minus_s)
  %small = fcmp olt double %z, %large
  br i1 %small, label %step, label %finish
step:
  %more_passed = fadd double %passed, %term
  %higher = fadd double %z, 1.0
  br label %climb
finish:
  %n = fsub double %s, 1.0
  %minus_n = fneg double %n
  %power = call double @pow(double %z, double %minus_n)
  %integral = fdiv double 1.0, %n
  %half = fdiv double 0.5, %z
  %series = call double @series(double %s, double %z)
  %scaled = fmul double %s, %series
  %corrections = fadd double %half, %scaled
  %bracket = fadd double %integral, %corrections
  %tail = fmul double %power, %bracket
  %sum = fadd double %passed, %tail
  ret double %sum
}

; The n-th derivative of digamma: (-1)^s n! ζ(s, x), where s = n + 1.
define double @enzbench_polygamma(i32 %n, double %x) {
entry:
  %is_digamma = icmp sle i32 %n, 0
  br i1 %is_digamma, label %digamma, label %higher
digamma:
  %psi = call double @enzbench_digamma(double %x)
  ret double %psi
higher:
  %order = sitofp i32 %n to double
  %s = fadd double %order, 1.0
  %odd = trunc i32 %n to i1
  %sign = select i1 %odd, double 1.0, double -1.0
  %factorial = call double @tgamma(double %s)
  %scale = fmul double %sign, %factorial
  %negative = fcmp olt double %x, 0.0
  br i1 %negative, label %reflect, label %direct
direct:
  %zeta = call double @zeta(double %s, double %x)
  %result = fmul double %scale, %zeta
  ret double %result
reflect:
  ; The terms with x + k < 0, taken in mirror image, and then the others.
  %floor = call double @llvm.floor.f64(double %x)
  %fraction = fsub double %x, %floor
  %nearest = fsub double 1.0, %fraction
  %beyond = fsub double 1.0, %x
  %from_nearest = call double @zeta(double %s, double %nearest)
  %from_beyond = call double @zeta(double %s, double %beyond)
  %mirrored = fsub double %from_nearest, %from_beyond
  %left = fmul double %sign, %mirrored
  %right = call double @zeta(double %s, double %fraction)
  %both = fadd double %left, %right
  %reflected = fmul double %scale, %both
  ret double %reflected
}
