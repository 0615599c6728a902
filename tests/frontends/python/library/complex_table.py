"""The rows of the library's table that have complex numbers. They are written as those of `table.py` are."""

# ---- Functions of the complex numbers `a` and `b`

NUMBERS = """
    !a + b; !a - 2; a * b; a / b; !a / 2.5; !3 / b; !-a; !a**2; a**-3; !a**5.0; !a**0; a**b; !a**0.5;
    !a**1.7; !2**a; a**len(A); abs(a); abs(a) ** 2; np.angle(a); !np.angle(a, True); !np.conj(a); np.sign(a);
    np.exp(a); !np.exp2(a); np.expm1(a); np.log(a); !np.log2(a); !np.log10(a); !np.log1p(a); np.sqrt(a);
    np.sin(a); !np.cos(a); !np.tan(a); !np.sinh(a); !np.cosh(a); np.tanh(a); np.arcsin(a); np.arccos(a);
    np.arctan(a); !np.arcsinh(a); np.arccosh(a); !np.arctanh(a); !np.sqrt(1 - a * a); !np.sqrt(-1.0 * a);
    !np.round(np.nan_to_num(a), 1); !np.isinf(a) + 2 * np.isfinite(a) + 4 * np.isnan(a); !a == b; !a != 1;
    !complex(a, b); !complex(b.imag, a.real); !complex('1-2j'); !bool(a)"""
CMATH = """
    cmath.exp(a) + cmath.sqrt(a); cmath.log(a) + cmath.log10(a); cmath.log(a, 2j); cmath.sqrt(a.real);
    cmath.sin(a) + cmath.cos(a) * cmath.tan(a); cmath.sinh(a) + cmath.cosh(a) * cmath.tanh(a);
    cmath.asin(a) + cmath.acos(a) * cmath.atan(a); cmath.asinh(a) + cmath.acosh(a) * cmath.atanh(a);
    cmath.phase(a) * cmath.pi; cmath.rect(*cmath.polar(a)[::-1]); cmath.isclose(a, b, rel_tol=0.5);
    cmath.isinf(a) + 2 * cmath.isfinite(a) + 4 * cmath.isnan(a)"""
# Each is tried as `a` with each as `b`. The zeros' signs choose the sides of the branch cuts.
EDGES = "0 1 -1 2j -0.5j 0.3+0.4j -2.5+1.5j -4+0j -4-0j 3+0j 3-0j -0-3j 1e-9+2e-9j -30-7j 1e150-2e150j"
POINTS = [(0.3 + 0.4j, -1.2 + 0.5j), (0.6, 2j), (-0.7j, 1.5), (-1.4 - 0.8j, 0.2 - 0.9j)]  # Two on the axes.

# ---- Functions of arrays, with the names of `table.SETUP`

MATRIX = [[0.7 + 0.2j, -1.3 + 0.9j, 0.4 - 1.1j], [2.1 - 0.4j, -0.6 + 0.3j, 1.5 + 0.8j]]
ARRAYS = {
    "parts": """
        A.real; np.imag(A.T[::-1]); !np.real(A * A); !(2 * A).imag; !A.conj(); !A.real.conjugate();
        x.view(float); !A.real.copy().reshape(3, 2).view(complex); !x[k] * x[np.abs(x) > 1][0];
        !np.where(A.real > 0, A, 2); written(A, lambda B: np.copyto(B.imag, B.real[::-1]));
        !written(x, lambda B: np.copyto(B[:3], B.imag[2::-1]));
        !written(M, lambda B: np.fill_diagonal(B, 1j)); !written(v, lambda B: np.add.at(B, k, x[:4]));
        !np.add(np.subtract(v, 1), np.multiply(np.negative(w), np.divide(np.positive(v), np.power(w, 2))));
        !np.square(np.reciprocal(v));
        !np.iscomplex(v) + 2 * np.isreal(v) + np.iscomplexobj(v) + 4 * np.isrealobj(v);
        !np.logical_xor(np.logical_and(v, w), np.logical_or(np.logical_not(v), np.equal(v, w)));
        !np.not_equal(v, v[0])""",
    "making": """
        !np.array([v[0], 1, 2j]); !np.array(A.tolist()) + v[:1].item(); !np.asarray([1, 2], complex);
        !np.complex64(A); !np.complex128(2); !A.real.astype(np.complex64) * 1j;
        !np.astype(A.imag, 'complex128');
        !np.zeros(3, complex) + np.ones(3, complex) * np.full(3, v[0]) + np.arange(3, dtype=complex);
        !np.zeros_like(v) + np.ones_like(v) * np.full_like(v, 2j) + np.copy(np.ascontiguousarray(M[0]));
        !np.eye(3, dtype=complex) + np.identity(3, complex) + np.tri(3, dtype=complex);
        !np.linspace(v[0], 1j, 4); !np.tril(M) + np.triu(np.diag(v)) + np.vander(w) + np.meshgrid(v, w)[0];
        !np.fromiter((t for t in x), complex);
        !np.zeros(1, np.result_type(A, 1.5)) + np.finfo(A.dtype).eps + np.isscalar(1j)""",
    "rearranging": """
        !np.reshape(np.transpose(np.swapaxes(np.moveaxis(np.expand_dims(A, 0), 0, 2), 0, 1)), 6);
        !np.flip(np.flipud(np.fliplr(np.squeeze(np.atleast_2d(A[None]), 0))), 0);
        !A.transpose().reshape(2, 3).flatten();
        !np.vstack([np.stack([v, w.real]), np.concatenate([v[:1], np.hstack([1, 2j])])]);
        !np.column_stack([v, w.imag]);
        !np.take(np.insert(np.delete(np.append(np.ravel(np.atleast_1d(v)), 1j), 0), 1, 2), k);
        !np.roll(np.pad(np.tile(np.repeat(np.split(x, 3)[1], 2), 2), 1), 2); !np.gradient(np.diff(x));
        !np.broadcast_to(np.diagonal(M), (2, 3)); !np.flatnonzero(A) + np.nonzero(v)[0][1];
        !np.ndim(A) + np.size(A) + np.shape(A)[0]""",
    "reducing": """
        !np.sum(A); !A.sum(0) + np.nansum(A, 0); !np.prod(A, 1); !np.mean(A, 1) + np.average(v, weights=w);
        np.var(A, 0); !np.std(x); !np.cumsum(x) * np.cumprod(x); !np.trapezoid(v, w); !sum(v);
        np.linalg.norm(A); !linalg.norm(x); !np.linalg.norm(A, 1, 1);
        !np.all(A) + 2 * np.any(A - A) + 4 * np.count_nonzero(A);
        !np.allclose(v, v.conj()) + 2 * np.array_equal(v, v) + 4 * np.isclose(v, v + 1e-9j)""",
    "products": """
        A @ v; !v.real @ M; !np.matmul(A, M); np.vdot(v, w); !np.dot(v, w) + np.trace(M); !np.outer(v, w);
        !np.einsum('ij,kj->ik', A, M.conj()); !np.inner(A, v) + np.tensordot(A, w, 1); !np.kron(v, w);
        !np.cross(v, w); !np.convolve(v, w); !np.polyval(v, w.real); !np.add.outer(v, w);
        np.linalg.solve(M, v); !np.linalg.inv(M); np.linalg.det(M); !linalg.det(M[:2, :2]);
        !np.linalg.matrix_power(M, -2); !linalg.solve(M.real, A.T); !linalg.solve(M, v);
        !linalg.inv(M) + linalg.expm(M);
        !np.block([linalg.block_diag(v), np.linalg.multi_dot([v[None], M])])""",
}
FOURIER = {
    "one axis": """
        np.fft.fft(x); np.fft.ifft(A, 5, 0, 'ortho'); !np.fft.fft(A.real, 2, norm='forward');
        !np.fft.rfft(x.real); np.fft.rfft(A.imag, 5, 0, 'ortho'); np.fft.irfft(A);
        !np.fft.irfft(A, 7, 0, 'forward'); !np.fft.irfft(x, 1); !np.fft.hfft(v, 5);
        !np.fft.ihfft(x.imag, norm='forward'); !np.fft.fft(k); !np.fft.fft(A[:0]); !np.fft.fft(x[:0]);
        !np.fft.rfft(x.real, 0); np.fft.fftfreq(5, abs(x[0])); !np.fft.fftfreq(4); !np.fft.rfftfreq(5, 0.1);
        !np.fft.fftshift(A); !np.fft.ifftshift(A, 1)""",
    "several axes": """
        !np.fft.fft2(A); !np.fft.ifft2(A, (3, -1), norm='ortho');
        !np.fft.fftn(M[:, :, None] * v, axes=(1, 0, 1)); !np.fft.ifftn(A); !np.fft.rfft2(A.real);
        !np.fft.irfft2(A, s=(3, 5)); !np.fft.irfftn(A, axes=(1, 0));
        !np.fft.rfftn(A.real[None], (4, 3), (2, 0), 'forward')""",
    "scipy": """
        !fft.ifft(fft.fft(x=A, workers=-1), 4, overwrite_x=True); !fft.irfft(fft.rfft(x.real), norm='ortho');
        !fft.ihfft(fft.hfft(v), 3); !fft.ifft2(fft.fft2(A), axes=(0,)); !fft.ifftn(fft.fftn(A, 4));
        !fft.irfft2(fft.rfft2(A.real)) + fft.irfftn(fft.rfftn(A.imag), (2, 2)); !fft.hfft2(A);
        !fft.ihfft2(A.real); !fft.ihfftn(fft.hfftn(A, norm='ortho'), axes=0);
        !fft.fftshift(fft.fftfreq(3)) + fft.ifftshift(fft.rfftfreq(4));
        !fft.next_fast_len(13 * len(x)) + 1000 * fft.next_fast_len(7 * len(x), real=True)""",
}
EVERYTHING = [NUMBERS, CMATH, *ARRAYS.values(), *FOURIER.values()]
