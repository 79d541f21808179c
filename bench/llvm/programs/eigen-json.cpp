#include <Eigen/Dense>
#include <iostream>
#include <nlohmann/json.hpp>
#include <regex>
int main() {
    auto j = nlohmann::json::parse(R"({"a":[1,2,{"b":"x"}]})");
    auto k = nlohmann::json::from_cbor(nlohmann::json::to_cbor(j));
    std::cout << k.flatten().dump() << "\n";
    Eigen::MatrixXd m = Eigen::MatrixXd::Identity(5, 5) * 2;
    m(0, 1) = 1;
    std::cout << m.fullPivLu().determinant() << " " << m.jacobiSvd().singularValues()(0) << " "
              << m.eigenvalues()(0) << " " << m.householderQr().solve(Eigen::VectorXd::Ones(5))(0)
              << std::regex_match("ab", std::regex("a.*")) << "\n";
}
