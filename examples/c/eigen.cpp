// Copies between Eigen's matrices, blocks and transposes, whatever their storage order.
#include <Eigen/Core>
#include <iostream>
#include <restride.hpp>
#include <type_traits>

// Any Eigen expression whose items lie in memory, as a span.
template <class Matrix> auto span_of(Matrix &&matrix) {
    using Item = std::remove_pointer_t<decltype(matrix.data())>;
    return restride::Span<Item, 2>{
        matrix.data(), {matrix.rows(), matrix.cols()}, {matrix.rowStride(), matrix.colStride()}};
}

int main() {
    using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    const Eigen::MatrixXf columns = Eigen::MatrixXf::Random(1000, 700);

    RowMajor rows(1000, 700);
    restride::copy(span_of(columns), span_of(rows));
    std::cout << std::boolalpha << "the same in row-major order: " << (rows == columns) << '\n';

    Eigen::MatrixXf corner = Eigen::MatrixXf::Zero(3, 4);
    const Eigen::Matrix<float, 3, 2> small{{1, 2}, {3, 4}, {5, 6}};
    restride::copy(span_of(small.transpose()), span_of(corner.block(1, 1, 2, 3)));
    std::cout << corner << '\n';

    try {
        restride::copy(span_of(small), span_of(corner));
    } catch (const restride::Error &error) {
        std::cout << error.what() << '\n';
    }
}
